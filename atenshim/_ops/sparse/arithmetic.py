"""Sparse arithmetic that is more than a map over the union of the entries."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from atenshim._core.derivative import DERIVATIVES, Derivative, is_recorded, primitive
from atenshim._core.grad_mode import call_recording
from atenshim._core.mutation import writable_array
from atenshim._core.registry import declaration_of, sparse_kernel
from atenshim._core.tensor import Tensor
from atenshim._core.types import Number, Operand
from atenshim._kernels.rows import add_rows_into
from atenshim._ops.pointwise.arithmetic import (
    _add_scaled,
    add,
    check_alpha,
    div,
    floor_divide,
    mul,
    neg,
    sub,
)
from atenshim._ops.pointwise.complex_parts import _conj_physical, conj_physical
from atenshim._ops.pointwise.exponentials import log1p
from atenshim._ops.pointwise.rounding import frac
from atenshim._ops.pointwise.trigonometry import deg2rad, rad2deg
from atenshim._ops.sparse.elementwise import apply_at, dense_map, map_cells, map_stored, result_shape
from atenshim._primitives.broadcasting import broadcast_entries, on_intersection, on_union, padded_to
from atenshim._primitives.elementwise import result_dtype
from atenshim._primitives.entries import Entries, assemble_like, entries, is_sparse, values_at
from atenshim._primitives.full_gradients import with_full_gradient
from atenshim.c10 import Layout


def _keeps_flag(*operands: Any) -> bool:
    return all(x._sparse.layout is not Layout.Sparse or x._sparse.pattern.coalesced for x in operands)


def _scaled(apply: Callable[..., Tensor], *operands: Any) -> Tensor:
    """A map that is linear in its one sparse operand, so that duplicates need no merging."""
    sparse, shape = next(filter(is_sparse, operands)), result_shape(operands)
    stored = entries(sparse)
    if not sparse.dtype.is_inexact:  # duplicates of these merge by `or`, or wrap around
        stored = stored.distinct().with_coalesced_flag(stored.pattern.coalesced)
    if sparse._shape != shape:
        stored = broadcast_entries(stored, shape)
    result = apply_at([stored], apply, operands, shape)
    if not stored.pattern.is_canonical and not np.isfinite(result.values._array).all():  # (2 - 1) * inf is not NaN
        result = apply_at([stored.distinct().with_coalesced_flag(False)], apply, operands, shape)
    if not sparse.ndim:
        dtype = apply(*(x.to_dense() if x is sparse else x for x in operands)).dtype
        result = Entries(result.pattern, result.values.to(dtype))
    return assemble_like(result, sparse)


@sparse_kernel(neg)
def _neg(input: Tensor) -> Tensor:
    return with_full_gradient(DERIVATIVES[neg], lambda x: _scaled(neg, x), input)


@sparse_kernel(conj_physical)
def _conj(input: Tensor) -> Tensor:
    if not input.is_complex():
        return input
    return with_full_gradient(_conj_physical.derivative, lambda x: _scaled(conj_physical, x), input)


def _with_constant_slope(declared: Callable[..., Tensor]) -> None:
    """torch differentiates these at absent cells too."""

    @sparse_kernel(declared)
    def kernel(input: Tensor) -> Tensor:
        return with_full_gradient(DERIVATIVES[declared], lambda x: map_stored(declared, (x,), x._shape), input)


for _declared in (frac, deg2rad, rad2deg):
    _with_constant_slope(_declared)


def _log1p_gradient(g: Tensor, input: Tensor) -> Tensor:
    """g / (1 + input), without making the divisor dense."""
    stored = g.sparse_mask(input)
    return g - stored + stored / map_stored(lambda x: x + 1, (input,), input._shape)


_LOG1P = Derivative("Log1PBackward0", ["input"], {"input": _log1p_gradient}, holomorphic=True)


@sparse_kernel(log1p)
def _log1p(input: Tensor) -> Tensor:
    return with_full_gradient(_LOG1P, lambda x: map_stored(log1p, (x,), x._shape), input)


def _product(input: Any, other: Any) -> Tensor:
    if not (is_sparse(input) and is_sparse(other)):
        return _scaled(mul, input, other)
    a, b = on_intersection(input, other, len(result_shape((input, other))))
    values = mul(a.values, b.values).to(result_dtype(input, other))
    return assemble_like(
        Entries(a.pattern, values).with_coalesced_flag(_keeps_flag(input, other)).with_int64_indices(), input
    )


@primitive(input=lambda g: g)
def _with_strided_gradient(input: Tensor) -> Tensor:
    """The identity. Its node does not take sparse gradients, so the engine makes them strided."""
    return input._alias()


@sparse_kernel(mul)
def _mul(input: Any, other: Any) -> Tensor:
    """Absent times anything, NaN included, is absent."""
    sparse, factor = (input, other) if is_sparse(input) else (other, input)
    if not is_sparse(factor) and is_recorded((factor,)) and factor.ndim:
        if factor.is_leaf and sparse.is_sparse and factor._shape == sparse._shape:
            result = call_recording(False, _product, input, other)  # torch gives such a leaf a sparse gradient
            DERIVATIVES[mul].attach((input, other), result)
            return result
        input, other = (x if x is sparse else _with_strided_gradient(x) for x in (input, other))
    return with_full_gradient(DERIVATIVES[mul], _product, input, other)


def _divided(apply: Callable[..., Tensor], input: Tensor, other: Operand) -> Tensor:
    """apply(input, other) at the entries of `input`, where `other` may be sparse too."""
    shape = result_shape((input, other))
    if not isinstance(other, Tensor) or other._sparse is None:
        return map_stored(apply, (input, other), shape)
    if not (input.ndim and other.ndim):
        return _divided(apply, input, other.to_dense()) if not other.ndim else map_cells("div", apply, input, other)
    pattern, values = broadcast_entries(entries(input), shape).canonical()
    return assemble_like(Entries(pattern, apply(values, values_at(padded_to(other, len(shape)), pattern))), input)


@sparse_kernel(div)
def _div(input: Any, other: Any, *, rounding_mode: str | None = None) -> Tensor:
    """A sparse numerator's absent cells stay absent, whatever divides them."""

    def apply(a: Operand, b: Operand) -> Tensor:
        return div(a, b, rounding_mode=rounding_mode)

    if not is_sparse(input):
        return map_cells("div", apply, input, other)
    is_number = not isinstance(other, Tensor) or not (other.ndim or other.requires_grad or is_sparse(other))
    if is_number and rounding_mode is None:
        return with_full_gradient(DERIVATIVES[div], lambda a, b: _scaled(div, a, b), input, other)
    return _divided(apply, input, other)


@sparse_kernel(floor_divide)
def _floor_divide(input: Any, other: Any) -> Tensor:
    return _div(input, other, rounding_mode="floor")


def _add_into(target: Tensor, other: Tensor, alpha: Number) -> bool:
    """target += alpha * other for a strided target, at the cost of the entries. False if this way does not apply."""
    dtype = target.dtype
    if (other._shape, other.dtype) != (target._shape, dtype) or dtype is not dtype.opmath or not dtype.is_inexact:
        return False
    if not target.is_contiguous():
        return False
    pattern, values = call_recording(False, entries, other)
    rows = (values if alpha == 1 else call_recording(False, mul, values, alpha))._array
    if rows.size:
        add_rows_into(writable_array(target).reshape(-1, *rows.shape[1:]), pattern.keys, rows)
    return True


def _combination(apply: Callable[..., Tensor], sign: int) -> Callable[..., Tensor]:
    def combine(input: Any, other: Any, alpha: Number) -> Tensor:
        def scaled(a: Operand, b: Operand) -> Tensor:
            return apply(a, b) if type(alpha) is int and alpha == 1 else apply(a, b, alpha=alpha)

        operands = (input, other)
        if is_sparse(input) and is_sparse(other):
            a, b = on_union(operands, result_shape(operands))
            values = scaled(a.values, b.values)
            if not (input.ndim and other.ndim):  # as values, a 0-dim operand would promote differently
                values = values.to(result_dtype(input, other))
            return assemble_like(Entries(a.pattern, values).with_coalesced_flag(_keeps_flag(input, other)), input)
        if not all(isinstance(operand, Tensor) for operand in operands):
            return map_cells(apply.__name__, scaled, input, other)
        if is_sparse(other) and not is_recorded(operands) and input._shape == other._shape:
            check_alpha(input, other, alpha)
            result: Tensor = input.clone()
            if _add_into(result, other, sign * alpha):
                return result
        return dense_map(apply.__name__, scaled, operands)

    def kernel(input: Any, other: Any, *, alpha: Number = 1) -> Tensor:
        if not (isinstance(input, Tensor) and isinstance(other, Tensor)):  # torch lacks this, so it is masked
            return combine(input, other, alpha)
        return with_full_gradient(
            _add_scaled.derivative, lambda a, b, _: combine(a, b, alpha), input, other, sign * alpha
        )

    declared = declaration_of(apply)
    strided_in_place = declared.write_through

    def in_place(input: Tensor, other: Any, *, alpha: Number = 1) -> Any:
        if is_sparse(other):
            check_alpha(input, other, alpha)
            return input if _add_into(input, other, sign * alpha) else NotImplemented
        assert strided_in_place is not None
        return (
            strided_in_place(input, other)
            if type(alpha) is int and alpha == 1
            else strided_in_place(input, other, alpha=alpha)
        )

    declared.write_through = in_place
    return kernel


sparse_kernel(add)(_combination(add, 1))
sparse_kernel(sub)(_combination(sub, -1))
