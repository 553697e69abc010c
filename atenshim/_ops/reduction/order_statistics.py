"""The k-th value, the median, quantiles and the mode."""

from __future__ import annotations

import operator
from typing import Any, overload

import numpy as np

from atenshim._core.arguments import wrap_dim, wrap_dims
from atenshim._core.registry import op
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._kernels.sorting import stable_order
from atenshim._ops.reduction.sorting import lane_length
from atenshim._ops.reduction.sums import kept_shape
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.picks import ValuesIndices, check_not_empty, picked, positions
from atenshim.c10 import ScalarType


@op(overloads="default values")
def kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> ValuesIndices:
    """The value that sorts into place `k` along `dim`, counting from 1, and its index."""
    check_not_empty("kthvalue", input, dim)
    rank, length = operator.index(k), lane_length(input, dim)
    if not 1 <= rank <= length:
        raise RuntimeError(f"kthvalue(): k is {rank}, which is out of range for a dim of size {length}")
    indices = positions("kthvalue", input, dim, lambda lanes: stable_order(lanes)[..., rank - 1 : rank])
    return picked(input, dim, indices, keepdim)


def _commonest(lanes: Array) -> Array:
    """The last position of the smallest of the most frequent values."""
    order, steps = stable_order(lanes), np.arange(lanes.shape[-1])
    ordered = np.take_along_axis(lanes, order, -1)
    run_starts = np.maximum.accumulate((ordered != np.roll(ordered, 1, -1)) * steps, -1)
    return np.take_along_axis(order, (steps - run_starts).argmax(-1, keepdims=True), -1)


@op(overloads="default values")
def mode(input: Tensor, dim: int = -1, keepdim: bool = False) -> ValuesIndices:
    """The commonest value along `dim`, and an index at which it occurs."""
    check_not_empty("mode", input, dim)
    return picked(input, dim, positions("mode", input, dim, _commonest), keepdim)


def middle_rank(name: str, length: int, nans: Array) -> Array:
    """The rank of the lower of two middle values. NaN ranks last, and one is enough to be the `median`."""
    if name == "nanmedian":
        return np.asarray(np.maximum(length - nans - 1, 0) // 2)
    return np.where(nans, length - nans, (length - 1) // 2)


def _median(name: str, input: Tensor, dim: int | None, keepdim: bool) -> Tensor | ValuesIndices:
    def middle(lanes: Array) -> Any:
        ranks = middle_rank(name, lanes.shape[-1], np.count_nonzero(lanes != lanes, -1, keepdims=True))
        return np.take_along_axis(stable_order(lanes), ranks, -1)

    if dim is not None:
        check_not_empty(name, input, dim)
        return picked(input, dim, positions(name, input, dim, middle), keepdim)
    if keepdim:
        raise TypeError(f"{name}() takes keepdim only with dim")
    if not input.numel():
        return (input.sum() * np.nan).to(input.dtype)
    lane = input.detach().reshape(-1)
    value = lane.gather(0, positions(name, lane, 0, middle)).reshape(())
    if not input.requires_grad:
        return value
    # Ties share the gradient, as they do in amax.
    return input.where(input.isnan() if value.isnan() else input == value, -np.inf).amax()


@overload
def median(input: Tensor) -> Tensor: ...
@overload
def median(input: Tensor, dim: int, keepdim: bool = False) -> ValuesIndices: ...
@op(overloads="default dim out dim_values")
def median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor | ValuesIndices:
    """The middle element, or the lower of two. With `dim`, the `values` and `indices` along it."""
    return _median("median", input, dim, keepdim)


@overload
def nanmedian(input: Tensor) -> Tensor: ...
@overload
def nanmedian(input: Tensor, dim: int, keepdim: bool = False) -> ValuesIndices: ...
@op(overloads="default dim out dim_values")
def nanmedian(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor | ValuesIndices:
    """`median` of the elements that are not NaN."""
    return _median("nanmedian", input, dim, keepdim)


def _checked_levels(input: Tensor, q: float | Tensor) -> Tensor:
    if input.dtype not in (ScalarType.Float, ScalarType.Double) or not input.numel():
        raise RuntimeError(
            f"quantile() needs a non-empty float or double tensor, not {input.dtype} {list(input.shape)}"
        )
    levels = q if isinstance(q, Tensor) else input.new_full((), q)
    if levels.ndim > 1 or levels.dtype is not input.dtype:
        raise RuntimeError(
            f"quantile(): q is a {levels.ndim}-D {levels.dtype} tensor, and must be a number or a {input.dtype} vector"
        )
    if not ((levels >= 0) & (levels <= 1)).all():
        raise RuntimeError(f"quantile(): each q is a fraction from 0 to 1, but they are {levels.tolist()}")
    return levels


def _interpolated(ordered: Tensor, ranks: Tensor, interpolation: str) -> Tensor:
    def at(whole_ranks: Tensor) -> Tensor:
        return ordered.gather(-1, whole_ranks.long().clamp(max=ordered._shape[-1] - 1))  # a float32 rank may round up

    match interpolation:
        case "linear":
            return at(ranks).lerp(at(ranks.ceil()), ranks.frac())
        case "midpoint":
            return at(ranks).lerp(at(ranks.ceil()), 0.5)
        case "lower":
            return at(ranks)
        case "higher":
            return at(ranks.ceil())
        case "nearest":
            return at(ranks.round())
    raise RuntimeError(
        f"quantile() has no interpolation {interpolation!r}; it knows midpoint, nearest, higher, lower and linear"
    )


def _quantile(
    input: Tensor, q: float | Tensor, dim: int | None, keepdim: bool, interpolation: str, skips_nan: bool
) -> Tensor:
    levels, input = _checked_levels(input, q), dense_result(input, "the input of quantile()")
    dims = wrap_dims(dim if dim is None else wrap_dim(dim, input.ndim), input.ndim)
    lanes = input.movedim(dims[0], -1) if len(dims) == 1 else input.reshape(-1)
    last, nans = lanes._shape[-1] - 1, lanes.isnan().sum(-1, keepdim=True)
    ranks = levels.reshape(-1) * (last - nans).clamp(min=0)
    if not skips_nan:
        ranks = ranks.masked_fill(nans > 0, last)  # NaN sorts last
    result = _interpolated(lanes.sort().values, ranks, interpolation).movedim(-1, 0)
    return result.reshape(levels._shape + (kept_shape(input._shape, dims) if keepdim else result._shape[1:]))


@op(overloads="default scalar out scalar_out")
def quantile(
    input: Tensor, q: float | Tensor, dim: int | None = None, keepdim: bool = False, *, interpolation: str = "linear"
) -> Tensor:
    """The value below which a share `q` of the elements lie, along `dim` or among all."""
    return _quantile(input, q, dim, keepdim, interpolation, skips_nan=False)


@op(overloads="default scalar out scalar_out")
def nanquantile(
    input: Tensor, q: float | Tensor, dim: int | None = None, keepdim: bool = False, *, interpolation: str = "linear"
) -> Tensor:
    """`quantile` of the elements that are not NaN."""
    return _quantile(input, q, dim, keepdim, interpolation, skips_nan=True)
