"""Reductions, and the searching, sorting and set functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import atenshim
from atenshim import Tensor, searchsorted
from atenshim._core.arguments import wrap_dims
from atenshim._core.tensor import wrap
from atenshim._core.types import Dims
from atenshim._ops.reduction.sums import kept_shape
from atenshim.array_api._dtypes import accumulation_type
from atenshim.array_api._naming import standing_for
from atenshim.c10 import ScalarType

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "argsort",
    "count_nonzero",
    "cumulative_prod",
    "cumulative_sum",
    "diff",
    "max",
    "mean",
    "min",
    "nonzero",
    "prod",
    "searchsorted",
    "sort",
    "std",
    "sum",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "var",
]


def reduced(op: Callable[..., Tensor], x: Tensor, axis: Dims, keepdims: bool, **options: Any) -> Tensor:
    """For the standard, `axis=()` reduces nothing, where for torch it reduces everything."""
    dims = () if axis == () else wrap_dims(axis, x.ndim)
    result = op(x, dim=dims, **options) if dims else op(x.unsqueeze(0), dim=(0,), **options)
    return result.reshape(kept_shape(x._shape, dims)) if keepdims else result


def _plain(op: Callable[..., Tensor], name: str | None = None) -> Callable[..., Tensor]:
    def reduce(x: Tensor, /, *, axis: Dims = None, keepdims: bool = False) -> Tensor:
        return reduced(op, x.bool() if op in (atenshim.all, atenshim.any) else x, axis, keepdims)

    return standing_for(op, reduce, name)


def _spread(op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def reduce(x: Tensor, /, *, axis: Dims = None, correction: float = 0.0, keepdims: bool = False) -> Tensor:
        return reduced(op, x, axis, keepdims, correction=correction)

    return standing_for(op, reduce)


def _position(op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def search(x: Tensor, /, *, axis: int | None = None, keepdims: bool = False) -> Tensor:
        return op(x, axis, keepdims)

    return standing_for(op, search)


all, any, count_nonzero, mean = map(_plain, (atenshim.all, atenshim.any, atenshim.count_nonzero, atenshim.mean))
max, min = _plain(atenshim.amax, "max"), _plain(atenshim.amin, "min")
std, var = map(_spread, (atenshim.std, atenshim.var))
argmax, argmin = map(_position, (atenshim.argmax, atenshim.argmin))


def sum(x: Tensor, /, *, axis: Dims = None, dtype: ScalarType | None = None, keepdims: bool = False) -> Tensor:
    """The sum along some axes. Unsigned integers give uint64."""
    return reduced(atenshim.sum, x, axis, keepdims, dtype=accumulation_type(x, dtype))


def _product(x: Tensor, dim: tuple[int, ...], dtype: ScalarType | None) -> Tensor:
    for axis in reversed(dim):
        x = x.prod(axis, dtype=dtype)
    return x


def prod(x: Tensor, /, *, axis: Dims = None, dtype: ScalarType | None = None, keepdims: bool = False) -> Tensor:
    """The product along some axes. Unsigned integers give uint64."""
    return reduced(_product, x, axis, keepdims, dtype=accumulation_type(x, dtype))


def diff(
    x: Tensor, /, *, axis: int = -1, n: int = 1, prepend: Tensor | None = None, append: Tensor | None = None
) -> Tensor:
    """The n-th differences of neighbours along an axis."""
    return x.diff(n, axis, prepend, append)


def _cumulative(op: Callable[..., Tensor], initial: int, name: str) -> Callable[..., Tensor]:
    def scan(
        x: Tensor, /, *, axis: int | None = None, dtype: ScalarType | None = None, include_initial: bool = False
    ) -> Tensor:
        if axis is None and x.ndim > 1:
            raise ValueError(f"a cumulative function needs an axis for an array of {x.ndim} dimensions")
        result = op(x, axis := axis or 0, dtype=accumulation_type(x, dtype))
        if not include_initial:
            return result
        return atenshim.cat([result.new_full(kept_shape(x._shape, wrap_dims(axis, x.ndim)), initial), result], axis)

    return standing_for(op, scan, name)


cumulative_sum = _cumulative(atenshim.cumsum, 0, "cumulative_sum")
cumulative_prod = _cumulative(atenshim.cumprod, 1, "cumulative_prod")


def nonzero(x: Tensor, /) -> tuple[Tensor, ...]:
    """The coordinates of the elements that are not zero, as one array for each axis."""
    if not x.ndim:
        raise ValueError("nonzero needs an array of at least one dimension")
    return tuple(x.nonzero(as_tuple=True))


def sort(x: Tensor, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Tensor:
    """The values of `x` in order along `axis`."""
    return x.sort(dim=axis, descending=descending, stable=stable)[0]


def argsort(x: Tensor, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Tensor:
    """The positions that put `x` in order along `axis`."""
    return x.argsort(dim=axis, descending=descending, stable=stable)


class UniqueAll(NamedTuple):
    """What `unique_all` returns."""

    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCounts(NamedTuple):
    """What `unique_counts` returns."""

    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    """What `unique_inverse` returns."""

    values: Tensor
    inverse_indices: Tensor


def unique_all(x: Tensor, /) -> UniqueAll:
    """The distinct values, where each first occurs, which of them each element is, and their counts."""
    return UniqueAll(*(wrap(np.asarray(part)) for part in np.unique_all(x._array)))


def unique_counts(x: Tensor, /) -> UniqueCounts:
    """The distinct values, and how often each occurs."""
    return UniqueCounts(*x.unique(return_counts=True))


def unique_inverse(x: Tensor, /) -> UniqueInverse:
    """The distinct values, and the position of each element of `x` among them."""
    return UniqueInverse(*x.unique(return_inverse=True))


def unique_values(x: Tensor, /) -> Tensor:
    """The distinct values, as a vector."""
    values: Tensor = x.unique()
    return values
