"""Names for the argument and result types that ops share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from atenshim._core.tensor import Tensor

Number: TypeAlias = bool | int | float | complex
Operand: TypeAlias = "Tensor | Number"
Shape: TypeAlias = Sequence[int]
Dims: TypeAlias = int | Sequence[int] | None
