"""Stepping between neighbouring floating point numbers."""

from __future__ import annotations

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.derivative import primitive
from atenshim._core.registry import op
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._primitives.elementwise import result_dtype


@primitive(input=lambda g, input, other: g.where(input != other, 0), other=lambda g: g.new_zeros(g.shape))
def _nextafter(input: Tensor, other: Tensor) -> Array:
    return np.asarray(np.nextafter(input._array, other._array))  # no Elementwise: a widened half has other neighbours


@op(inplace=True, elementwise=True)
def nextafter(input: Tensor, other: Tensor) -> Tensor:
    """The float that is one step from `input` in the direction of `other`."""
    if not isinstance(input, Tensor) or not isinstance(other, Tensor):
        raise TypeError(f"nextafter(): expected two Tensors, but got {type(input).__name__} and {type(other).__name__}")
    if not (dtype := result_dtype(input, other)).is_floating_point:
        raise NotImplementedError(f"\"nextafter\" not implemented for '{dtype.name}'")
    broadcast_shapes(input._shape, other._shape)
    return _nextafter(input.to(dtype), other.to(dtype))
