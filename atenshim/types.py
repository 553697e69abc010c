"""The names that annotations take from `torch.types`."""

from typing import TypeAlias

from atenshim import c10
from atenshim._core.size import Size
from atenshim._core.tensor import Tensor as Tensor

Number: TypeAlias = int | float | bool
Device: TypeAlias = c10.Device | str | int | None
_size: TypeAlias = Size | list[int] | tuple[int, ...]
_dtype, _layout, _device = c10.ScalarType, c10.Layout, c10.Device
_int, _float, _bool = int, float, bool
