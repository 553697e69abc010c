"""torch's `make_tensor`."""

from __future__ import annotations

import math

import atenshim
from atenshim._core.arguments import int_tuple
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.c10 import MemoryFormat, ScalarType
from atenshim.c10.device import DeviceLike


def _bounds(dtype: ScalarType, low: float | None, high: float | None) -> tuple[float, float]:
    """The half-open range to draw from, within what the dtype holds."""
    limits: tuple[float, float]
    if dtype.is_inexact:
        limits, defaults = (atenshim.finfo(dtype).min, atenshim.finfo(dtype).max), (-9, 9)
    elif dtype is ScalarType.Bool:
        limits = defaults = (0, 2)
    else:
        limits, defaults = (atenshim.iinfo(dtype).min, atenshim.iinfo(dtype).max), (-9, 10)
    low, high = defaults[0] if low is None else low, defaults[1] if high is None else high
    if not (low < high or (low == high and dtype.is_inexact)):
        raise ValueError(f"there are no values from low={low!r} up to high={high!r}")
    if high < limits[0] or low > limits[1]:
        raise ValueError(f"the range [{low}, {high}) lies outside what {dtype} holds")
    return max(low, limits[0]), min(high, limits[1])


def make_tensor(
    *shape: int | Shape,
    dtype: ScalarType,
    device: DeviceLike,
    low: float | None = None,
    high: float | None = None,
    requires_grad: bool = False,
    noncontiguous: bool = False,
    exclude_zero: bool = False,
    memory_format: MemoryFormat | None = None,
) -> Tensor:
    """A tensor drawn uniformly from [low, high), by default about [-9, 9), with the default generator."""
    size = int_tuple(shape)
    if noncontiguous and memory_format is not None:
        raise ValueError("give noncontiguous or memory_format, not both")
    if requires_grad and not dtype.is_inexact:
        raise ValueError(f"`requires_grad=True` needs a floating or complex dtype, not {dtype}")
    low, high = _bounds(dtype, low, high)
    spaced = noncontiguous and math.prod(size) > 1
    drawn = (*size[:-1], 2 * size[-1]) if spaced else size
    if dtype.is_inexact:
        result = atenshim.empty(drawn, dtype=dtype)
        parts = atenshim.view_as_real(result) if dtype.is_complex else result
        if high - low > atenshim.finfo(dtype).max:
            parts.uniform_(low / 2, high / 2).mul_(2)
        else:
            parts.uniform_(low, high)
    else:
        result = atenshim.randint(math.ceil(low), math.ceil(high), drawn, dtype=dtype)
    if exclude_zero:
        result.masked_fill_(result == 0, atenshim.finfo(dtype).tiny if dtype.is_inexact else 1)
    result = result[..., 1::2] if spaced else result.clone(memory_format=memory_format)
    return result.to(device).detach().requires_grad_(requires_grad)
