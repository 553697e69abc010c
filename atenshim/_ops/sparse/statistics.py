"""Products, counts, variances and norms of sparse tensors, counting absent cells as zeros."""

from __future__ import annotations

from collections.abc import Callable
from math import inf, log, nan

import numpy as np

from atenshim._core.arguments import wrap_dims
from atenshim._core.registry import function
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Dims
from atenshim._kernels.arrays import Array
from atenshim._ops.reduction.moments import degrees_of_freedom, in_double, squared_magnitude, variance_arguments
from atenshim._ops.reduction.norms import linalg_vector_norm
from atenshim._ops.sparse.lines import lines_over, on_lines
from atenshim._primitives.entries import storage_of
from atenshim._primitives.rows import place_rows
from atenshim.c10 import Layout, ScalarType


def _weights(counts: Array, like: Tensor) -> Tensor:
    return wrap(counts.astype(like.dtype.to_real().numpy))


def _zero_unless_full(
    input: Tensor,
    dim: Dims,
    keepdim: bool,
    reduce: Callable[[Tensor], Tensor],
    gives_nan: Callable[[Array], Array] | None = None,
) -> Tensor:
    """A reduction in which one zero makes the result zero, unless the line holds a value that `gives_nan` marks.

    `reduce` collapses dim 1 of a strided tensor.
    """
    lines = lines_over(input, wrap_dims(dim, input.ndim))
    full, values = lines.full_lines()
    result = place_rows(reduce(values), full, lines.kept.count)
    if gives_nan and result.dtype.is_inexact and (marked := gives_nan(lines.values._array)).any():
        is_nan = lines.segments.extreme(marked, largest=True) & (lines.absent > 0)
        result = result.masked_fill(wrap(is_nan), complex(nan, nan) if result.is_complex() else nan)
    return lines.sparse(result, keepdim, input)


@on_lines("prod")
def _prod(input: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: ScalarType | None = None) -> Tensor:
    return _zero_unless_full(
        input, dim, keepdim, lambda values: values.prod(1, dtype=dtype), lambda values: ~np.isfinite(values)
    )


def _some_dims(dim: Dims) -> bool:
    """False for the empty list, with which `any` and `all` reduce nothing."""
    return not isinstance(dim, tuple | list) or bool(dim)


@on_lines("all")
def _all(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return _zero_unless_full(input, dim, keepdim, lambda values: values.all(1)) if _some_dims(dim) else _any(input, dim)


@on_lines("any")
def _any(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    truth = input != 0
    found = truth.sum(dim, keepdim) != 0 if _some_dims(dim) else truth
    if found._sparse is not None and found.numel() == 1 and len(wrap_dims(dim, input.ndim)) == input.ndim:
        found = found.to_dense()
    return found.to(ScalarType.Byte) if input.dtype is ScalarType.Byte else found


@on_lines("count_nonzero")
def _count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    return (input != 0).sum(dim)


@on_lines("var")
def _var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    dim, correction = variance_arguments(dim, unbiased, correction)
    lines = lines_over(input, wrap_dims(dim, input.ndim))
    values = in_double(lines.values)
    if (is_full := lines.absent == 0).any():  # equal cells then have no variance at all, though their mean may round
        origins = np.where(is_full, lines.segments.extreme(values._array, largest=True), 0)
        values = values - wrap(lines.segments.spread(origins))
    mean = lines.sum(values) / lines.length
    squares = lines.sum(squared_magnitude(values - lines.spread(mean)))
    squares = squares + _weights(lines.absent, mean) * squared_magnitude(mean)
    if not (freedom := degrees_of_freedom(lines.length, correction)):
        return (lines.strided(squares, keepdim) / 0).to(input.dtype.to_real())
    return lines.sparse((squares / freedom).to(input.dtype.to_real()), keepdim, input)


@on_lines("linalg_vector_norm")
def _vector_norm(
    x: Tensor, ord: float = 2, dim: Dims = None, keepdim: bool = False, *, dtype: ScalarType | None = None
) -> Tensor:
    def strided_norm(values: Tensor, along: int) -> Tensor:
        return linalg_vector_norm(values, ord, along, dtype=dtype)

    if ord < 0:
        return _zero_unless_full(x, dim, keepdim, lambda values: strided_norm(values, 1), np.isnan)
    result = strided_norm(x.new_zeros(1, layout=Layout.Strided), 0).dtype  # checks the dtypes too
    if ord == inf:
        return x.abs().to(result).amax(() if dim is None else dim, keepdim)
    lines = lines_over(x, wrap_dims(dim, x.ndim))
    if not lines.kept.shape:
        return lines.strided(strided_norm(lines.values, 0).unsqueeze(0)[: lines.kept.count], keepdim)
    sizes = lines.values.abs().to(result.opmath)
    if ord in (0, 1):
        return lines.sparse(lines.sum(sizes if ord else sizes.nan_to_num(1).sign()).to(result), keepdim, x)
    is_zero = sizes == 0  # masked twice, so that zeros get a gradient of 0 and not NaN
    total = lines.sum((sizes.masked_fill(is_zero, 1) ** ord).masked_fill(is_zero, 0))
    norms = (total.masked_fill(total == 0, 1) ** (1 / ord)).masked_fill(total == 0, 0)
    return lines.sparse(norms.to(result), keepdim, x)


@function(overloads="default ScalarOpt_dim_dtype")
def native_norm(
    input: Tensor, p: float | None = 2, dim: Dims = None, keepdim: bool = False, dtype: ScalarType | None = None
) -> Tensor:
    """`norm` of a sparse tensor, under ATen's name for it."""
    storage_of(input)
    return linalg_vector_norm(input, 2 if p is None else p, dim, keepdim, dtype=dtype)


@on_lines("logsumexp")
def _logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    lines = lines_over(input, wrap_dims(dim, input.ndim))
    result = lines.values[:0].exp().dtype
    values = lines.values.to(result.opmath)
    peak = lines.segments.extreme(values._array.real, largest=True)
    shift = wrap(np.nan_to_num(np.where(lines.absent > 0, np.maximum(peak, 0), peak), posinf=0, neginf=0))
    absent = _weights(lines.absent, values) * (-shift.clamp(min=0)).exp()
    totals = (lines.sum((values - lines.spread(shift)).exp()) + absent).log() + shift
    is_stored = lines.strided(np.ones(totals.shape, bool), keepdim)
    return lines.strided(totals, keepdim).masked_fill(~is_stored, log(lines.length)).to(result)
