"""The largest and the smallest elements, and where they are."""

from __future__ import annotations

from typing import NamedTuple, overload

import numpy as np

from atenshim._core.arguments import wrap_dims
from atenshim._core.derivative import primitive
from atenshim._core.registry import op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Dims
from atenshim._kernels.arrays import Array
from atenshim._kernels.reductions import reduce
from atenshim._ops.pointwise.clamping import maximum, minimum
from atenshim._ops.pointwise.where import where_or_zero
from atenshim._ops.reduction.sums import kept_shape
from atenshim._primitives.checks import check_category
from atenshim._primitives.picks import ValuesIndices, check_not_empty, picked, positions


def _shared_among_ties(g: Tensor, input: Tensor, dims: tuple[int, ...], out: Tensor) -> Tensor:
    shape = kept_shape(input._shape, dims)
    ties = (input == out.reshape(shape)) | input.isnan()
    return where_or_zero(g.reshape(shape) / ties.sum(dims, keepdim=True), ties)


@primitive(input=_shared_among_ties)
def _extremum(input: Tensor, ufunc: np.ufunc, dims: tuple[int, ...], keepdim: bool) -> Array:
    dtype = input.dtype
    return reduce(ufunc, input._array, dims, dtype.opmath.numpy, keepdim).astype(dtype.numpy, copy=False)


def extremum_dims(name: str, input: Tensor, dim: Dims) -> tuple[int, ...]:
    """The dims to reduce, none of which may be empty."""
    check_category(name, input.dtype, "bif")
    dims = wrap_dims(dim, input.ndim)
    if 0 in input._shape:
        if dim is None or (isinstance(dim, tuple | list) and not dim):
            raise RuntimeError(f"{name}(): an empty tensor has no extremum; specify the reduction dim with 'dim'")
        for axis in dims:
            check_not_empty(name, input, axis)
    return dims


@op
def amax(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The largest value over `dim`, or of all. Ties share the gradient, and absent cells count as zeros."""
    return _extremum(input, np.maximum, extremum_dims("amax", input, dim), keepdim)


@op
def amin(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The smallest value over `dim`, or of all. Ties share the gradient, and absent cells count as zeros."""
    return _extremum(input, np.minimum, extremum_dims("amin", input, dim), keepdim)


class MinMax(NamedTuple):
    min: Tensor
    max: Tensor


@op
def aminmax(input: Tensor, *, dim: int | None = None, keepdim: bool = False) -> MinMax:
    """The smallest and the largest value, along `dim` or of all."""
    return MinMax(amin(input, dim, keepdim), amax(input, dim, keepdim))


def _position(name: str, input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    if dim is None:
        return _position(name, input.detach().reshape(-1), 0, False).reshape((1,) * input.ndim if keepdim else ())
    check_not_empty(name, input, dim)
    indices = positions(name, input, dim, lambda lanes: getattr(lanes, name)(-1, keepdims=True))
    return indices if keepdim else indices.squeeze(dim)


@op
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The position of the largest value along `dim`, or in the flattened tensor. The first tie or NaN wins."""
    return _position("argmax", input, dim, keepdim)


@op
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The position of the smallest value along `dim`, or in the flattened tensor. The first tie or NaN wins."""
    return _position("argmin", input, dim, keepdim)


def _form(name: str, dim: int | Tensor | None, keepdim: bool, other: Tensor | None) -> int | Tensor | None:
    """The second argument of max or min: another tensor, a dim, or nothing."""
    second = dim if other is None else other
    if (dim is not None and other is not None) or (keepdim and (second is None or isinstance(second, Tensor))):
        raise TypeError(f"{name}() takes (input), (input, other) or (input, dim, keepdim)")
    return second


@overload
def max(input: Tensor) -> Tensor: ...
@overload
def max(input: Tensor, other: Tensor) -> Tensor: ...
@overload
def max(input: Tensor, dim: int, keepdim: bool = False) -> ValuesIndices: ...
@op(overloads="default dim other dim_max unary_out out")  # type: ignore[misc]
def max(
    input: Tensor, dim: int | Tensor | None = None, keepdim: bool = False, *, other: Tensor | None = None
) -> Tensor | ValuesIndices:
    """The largest element. With `dim`, the `values` and `indices` along it; with a second tensor, `maximum`."""
    if (second := _form("max", dim, keepdim, other)) is None:
        return amax(input)
    if isinstance(second, Tensor):
        return maximum(input, second)
    return picked(input, second, argmax(input, second, True), keepdim)


@overload
def min(input: Tensor) -> Tensor: ...
@overload
def min(input: Tensor, other: Tensor) -> Tensor: ...
@overload
def min(input: Tensor, dim: int, keepdim: bool = False) -> ValuesIndices: ...
@op(overloads="default dim other dim_min unary_out out")  # type: ignore[misc]
def min(
    input: Tensor, dim: int | Tensor | None = None, keepdim: bool = False, *, other: Tensor | None = None
) -> Tensor | ValuesIndices:
    """The smallest element. With `dim`, the `values` and `indices` along it; with a second tensor, `minimum`."""
    if (second := _form("min", dim, keepdim, other)) is None:
        return amin(input)
    if isinstance(second, Tensor):
        return minimum(input, second)
    return picked(input, second, argmin(input, second, True), keepdim)
