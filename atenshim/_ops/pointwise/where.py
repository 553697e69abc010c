"""Choosing between two operands by a mask."""

from __future__ import annotations

from typing import Any, overload

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.derivative import primitive
from atenshim._core.entry import overridable
from atenshim._core.mutation import writable_array
from atenshim._core.registry import aten, attach, export, op, writes_through
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Operand
from atenshim._kernels.arrays import Array
from atenshim._kernels.maps import map_arrays, select, zeroed_unless
from atenshim._ops.creation.factories import checked_number
from atenshim._primitives.buffers import repeated_dims, unexpanded
from atenshim._primitives.elementwise import result_dtype
from atenshim.c10 import ScalarType


@primitive(input=lambda g, keep: where_or_zero(g, keep))
def where_or_zero(input: Tensor, keep: Tensor) -> Array:
    """`input` where `keep` holds and zero elsewhere, even over a NaN. The two must broadcast."""
    return map_arrays(zeroed_unless, (keep._array, input._array), input._array.dtype)


@primitive(
    input=lambda g, condition: where_or_zero(g, condition), other=lambda g, condition: where_or_zero(g, ~condition)
)
def _where(condition: Tensor, input: Tensor, other: Tensor) -> Array:
    return map_arrays(select, (condition._array, input._array, other._array), input._array.dtype)


def _as_dtype(operand: Operand, dtype: ScalarType) -> Tensor:
    return operand.to(dtype) if isinstance(operand, Tensor) else wrap(checked_number(operand, dtype))


@aten(
    name="where",
    elementwise=True,
    keeps_zero="condition+other input+other",
    overloads="self ScalarOther ScalarSelf Scalar self_out",
)
def choose(condition: Tensor, input: Operand, other: Operand) -> Tensor:
    """`input` where the condition holds, and `other` elsewhere."""
    if condition.dtype not in (ScalarType.Bool, ScalarType.Byte):
        raise RuntimeError(f"where() chooses by a bool condition, and this one is {condition.dtype}")
    dtype = result_dtype(input, other)
    input, other = _as_dtype(input, dtype), _as_dtype(other, dtype)
    broadcast_shapes(condition._shape, input._shape, other._shape)
    return _where(condition.to(ScalarType.Bool), input, other)


@overload
def where(condition: Tensor) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Tensor, input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor: ...
@export
@overridable
def where(condition: Tensor, *operands: Any, **keywords: Any) -> Any:
    """`input` where the condition holds and `other` elsewhere; or, given the condition alone, where it holds."""
    if operands or keywords:
        return choose(condition, *operands, **keywords)
    return Tensor.nonzero(condition, as_tuple=True)


def _where_method(self: Tensor, condition: Tensor, other: Operand) -> Tensor:
    """This tensor's elements where `condition` holds, and those of `other` elsewhere."""
    return choose(condition, self, other)


_where_method.__name__ = "where"
attach(overridable(_where_method))


def _fill_value(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    if mask.dtype is not ScalarType.Bool:
        raise RuntimeError(f"masked_fill() takes a bool mask, and this one is {mask.dtype}")
    if isinstance(value, Tensor) and value.ndim:
        raise RuntimeError(f"masked_fill() takes a number or a 0-dim tensor, and this one has {value.ndim} dims")
    return _as_dtype(value, input.dtype)


@op(inplace=True, elementwise=True, keeps_zero="input+mask", overloads="Scalar Tensor Scalar_out Tensor_out")
def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """A copy with `value` wherever `mask` is True."""
    return choose(mask, _fill_value(input, mask, value), input)


@writes_through(masked_fill)
def _masked_fill_in_place(input: Tensor, mask: Tensor, value: Operand) -> Any:
    filler = _fill_value(input, mask, value)
    if broadcast_shapes(input._shape, mask._shape) != input._shape:
        return NotImplemented
    if 0 in input._array.strides and (repeated := repeated_dims(input._array)):
        return unexpanded(input).masked_fill_(mask.expand(input._shape).any(repeated, keepdim=True), value)
    return np.copyto(writable_array(input), filler._array, where=mask._array.copy())  # the mask may view the input
