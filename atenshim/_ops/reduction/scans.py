"""Running sums, products and extrema along a dim, and the whole product."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from atenshim._core.arguments import wrap_dim, wrap_dims
from atenshim._core.derivative import primitive
from atenshim._core.registry import op
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._kernels.reductions import accumulate, reduce
from atenshim._ops.pointwise.exponentials import log_add_exp
from atenshim._ops.reduction.sums import accumulation_dtype, kept_shape
from atenshim._primitives.checks import check_category
from atenshim._primitives.picks import ValuesIndices, picked, positions
from atenshim.c10 import ScalarType


def _accumulated(ufunc: np.ufunc, input: Tensor, dim: int) -> Array:
    """In double precision, as torch does, since each result carries the rounding of all before it."""
    array, dtype = input._array, input.dtype
    wide = np.promote_types(dtype.opmath.numpy, np.float64) if dtype.is_inexact else array.dtype
    return accumulate(ufunc, array, dim, wide)


def _sums_from_end(input: Tensor, dim: int) -> Tensor:
    return _cumsum(input.flip(dim), dim).flip(dim)


def _shifted(input: Tensor, dim: int, by: int, fill: float) -> Tensor:
    """The elements moved `by` places towards the end, which may be negative, with `fill` in the places left."""
    shifted = input.roll(by, dim)
    vacated = min(abs(by), input._shape[dim])
    shifted.narrow(dim, 0 if by > 0 else input._shape[dim] - vacated, vacated).fill_(fill)
    return shifted


def _carried_back(terms: Tensor, factors: Tensor, dim: int) -> Tensor:
    """Solve r[i] = terms[i] + factors[i + 1] * r[i + 1]. Each pass doubles the reach, and none divides."""
    factors, reach = _shifted(factors, dim, -1, 0), 1
    while reach < terms._shape[dim]:
        terms = terms + factors * _shifted(terms, dim, -reach, 0)
        factors, reach = factors * _shifted(factors, dim, -reach, 0), 2 * reach
    return terms


def _products_before(input: Tensor, dim: int) -> Tensor:
    return _shifted(_cumprod(input, dim), dim, 1, 1)


@primitive(input=lambda g, dim: _sums_from_end(g, dim))
def _cumsum(input: Tensor, dim: int) -> Array:
    return _accumulated(np.add, input, dim)


def _cumprod_gradient(g: Tensor, input: Tensor, dim: int, out: Tensor) -> Tensor:
    if input.all():
        return _sums_from_end(g * out, dim) / input
    return _products_before(input, dim) * _carried_back(g, input, dim)


@primitive(holomorphic=True, input=_cumprod_gradient)
def _cumprod(input: Tensor, dim: int) -> Array:
    return _accumulated(np.multiply, input, dim)


def _logcumsumexp_gradient(g: Tensor, input: Tensor, dim: int, out: Tensor) -> Tensor:
    total = out.masked_fill(out == -np.inf, float(np.finfo(out.dtype.opmath.numpy).min) / 2)
    return (input - total).exp() * _carried_back(g, (_shifted(total, dim, 1, -np.inf) - total).exp(), dim)


@primitive(holomorphic=True, input=_logcumsumexp_gradient)
def _logcumsumexp(input: Tensor, dim: int) -> Array:
    if not input.is_complex():
        return _accumulated(np.logaddexp, input, dim)
    result = input._array.copy()
    lanes = np.moveaxis(result, dim, 0)
    for step in range(1, len(lanes)):
        lanes[step] = log_add_exp(lanes[step - 1], lanes[step])
    return result


def _scan(kernel: Callable[[Tensor, int], Tensor], input: Tensor, dim: int) -> Tensor:
    dim = wrap_dim(dim, input.ndim)
    return kernel(input, dim) if input.ndim else input.clone()


@op(inplace=True)
def cumsum(input: Tensor, dim: int, *, dtype: ScalarType | None = None) -> Tensor:
    """The running total along `dim`."""
    return _scan(_cumsum, input.to(accumulation_dtype(input, dtype)), dim)


@op(inplace=True)
def cumprod(input: Tensor, dim: int, *, dtype: ScalarType | None = None) -> Tensor:
    """The running product along `dim`."""
    return _scan(_cumprod, input.to(accumulation_dtype(input, dtype)), dim)


@op
def logcumsumexp(input: Tensor, dim: int) -> Tensor:
    """`log(cumsum(exp(input), dim))`, without overflow."""
    check_category("logcumsumexp", input.dtype, "fc")
    return _scan(_logcumsumexp, input.to(input.dtype.opmath), dim).to(input.dtype)


def _running_extremum(name: str, ufunc: np.ufunc, input: Tensor, dim: int) -> ValuesIndices:
    def latest_record(lanes: Array) -> Any:
        is_record = (lanes == ufunc.accumulate(lanes, -1)) | (lanes != lanes)
        return np.maximum.accumulate(is_record * np.arange(lanes.shape[-1]), -1)

    return picked(input, dim, positions(name, input, dim, latest_record))


@op
def cummax(input: Tensor, dim: int) -> ValuesIndices:
    """The largest value so far along `dim`, and its index."""
    return _running_extremum("cummax", np.maximum, input, dim)


@op
def cummin(input: Tensor, dim: int) -> ValuesIndices:
    """The smallest value so far along `dim`, and its index."""
    return _running_extremum("cummin", np.minimum, input, dim)


def _prod_gradient(g: Tensor, input: Tensor, dims: tuple[int, ...], out: Tensor) -> Tensor:
    shape = kept_shape(input._shape, dims)
    if input.all():
        return (g * out).reshape(shape) / input
    lanes, dim = (input, dims[0]) if len(dims) == 1 else (input.reshape(-1), 0)
    others = _products_before(lanes, dim) * _products_before(lanes.flip(dim), dim).flip(dim)
    return g.reshape(shape) * others.reshape(input._shape)


@primitive(holomorphic=True, input=_prod_gradient)
def _prod(input: Tensor, dims: tuple[int, ...], keepdim: bool) -> Array:
    dtype = input.dtype
    return reduce(np.multiply, input._array, dims, dtype.opmath.numpy, keepdim).astype(dtype.numpy, copy=False)


@op(overloads="default dim_int out int_out")
def prod(input: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: ScalarType | None = None) -> Tensor:
    """Multiply the elements along `dim`, or all of them."""
    dims = wrap_dims(dim if dim is None else wrap_dim(dim, input.ndim), input.ndim)
    return _prod(input.to(accumulation_dtype(input, dtype)), dims, keepdim)
