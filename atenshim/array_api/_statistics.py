"""Reductions, and the searching, sorting and set functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import atenshim
from atenshim import Tensor, diff, searchsorted
from atenshim._core.arguments import wrap_dims
from atenshim._core.tensor import wrap
from atenshim._core.types import Dims
from atenshim._ops.reduction.sums import kept_shape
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


def reduction(op: Callable[..., Tensor], **defaults: Any) -> Callable[..., Tensor]:
    """For the standard, `axis=()` reduces nothing, where for torch it reduces everything."""

    def reduce(x: Tensor, /, *, axis: Dims = None, keepdims: bool = False, **options: Any) -> Tensor:
        dims = () if axis == () else wrap_dims(axis, x.ndim)
        result = op(x, dim=dims, **defaults | options) if dims else op(x.unsqueeze(0), dim=(0,), **defaults | options)
        return result.reshape(kept_shape(x._shape, dims)) if keepdims else result

    return reduce


def _product(x: Tensor, dim: tuple[int, ...], dtype: ScalarType | None = None) -> Tensor:
    for axis in reversed(dim):
        x = x.prod(axis, dtype=dtype)
    return x


all = reduction(lambda x, dim: x.bool().all(dim))
any = reduction(lambda x, dim: x.bool().any(dim))
count_nonzero = reduction(atenshim.count_nonzero)
max, min = reduction(atenshim.amax), reduction(atenshim.amin)
sum, prod, mean = reduction(atenshim.sum), reduction(_product), reduction(atenshim.mean)
std, var = reduction(atenshim.std, correction=0), reduction(atenshim.var, correction=0)
argmax, argmin = atenshim.argmax, atenshim.argmin


def _cumulative(op: Callable[..., Tensor], initial: int) -> Callable[..., Tensor]:
    def scan(
        x: Tensor, /, *, axis: int | None = None, dtype: ScalarType | None = None, include_initial: bool = False
    ) -> Tensor:
        if axis is None and x.ndim > 1:
            raise ValueError(f"a cumulative function needs an axis for an array of {x.ndim} dimensions")
        result = op(x, axis := axis or 0, dtype=dtype)
        if not include_initial:
            return result
        return atenshim.cat([result.new_full(kept_shape(x._shape, wrap_dims(axis, x.ndim)), initial), result], axis)

    return scan


cumulative_sum, cumulative_prod = _cumulative(atenshim.cumsum, 0), _cumulative(atenshim.cumprod, 1)


def nonzero(x: Tensor, /) -> tuple[Tensor, ...]:
    if not x.ndim:
        raise ValueError("nonzero needs an array of at least one dimension")
    return tuple(x.nonzero(as_tuple=True))


def sort(x: Tensor, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Tensor:
    return x.sort(dim=axis, descending=descending, stable=stable)[0]


def argsort(x: Tensor, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Tensor:
    return x.argsort(dim=axis, descending=descending, stable=stable)


class UniqueAll(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCounts(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


def unique_all(x: Tensor, /) -> UniqueAll:
    return UniqueAll(*(wrap(np.asarray(part)) for part in np.unique_all(x._array)))


def unique_counts(x: Tensor, /) -> UniqueCounts:
    return UniqueCounts(*x.unique(return_counts=True))


def unique_inverse(x: Tensor, /) -> UniqueInverse:
    return UniqueInverse(*x.unique(return_inverse=True))


def unique_values(x: Tensor, /) -> Tensor:
    values: Tensor = x.unique()
    return values
