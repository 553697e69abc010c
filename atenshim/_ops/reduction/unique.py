"""Distinct elements, or distinct slices along a dim. Every NaN is distinct."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from atenshim._core.arguments import wrap_dim
from atenshim._core.registry import op
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.rows import upcast_halves
from atenshim._kernels.sorting import stable_order
from atenshim._primitives.checks import check_category


def _row_order(rows: Array) -> Array:
    """The order that sorts rows as words are sorted."""
    if rows.shape[1] > 8:
        return np.lexsort(rows.T[::-1])
    order = stable_order(rows[:, -1])
    for column in rows.T[-2::-1]:
        order = order[stable_order(column[order])]
    return order


def _distinct(input: Tensor, dim: int | None, sort: bool, return_inverse: bool, return_counts: bool) -> Any:
    check_category("unique", input.dtype, "bif")
    axis = 0 if dim is None else wrap_dim(dim, input.ndim, scalar_ok=False)
    slices = upcast_halves(input._array.reshape(-1) if dim is None else np.moveaxis(input._array, axis, 0))
    width = prod(slices.shape[1:])
    if not width:
        raise RuntimeError(f"unique cannot compare empty slices: the size is {list(input.shape)} and dim is {dim}")
    rows, order = slices.reshape(len(slices), width), None
    if sort and width == 1 and not return_inverse:
        rows = np.sort(rows, 0)
    elif sort:
        rows = rows.take(order := _row_order(rows), 0)
    is_first = np.ones(len(rows), bool)
    is_first[1:] = wrap(rows[1:] != rows[:-1]).any(1)._array
    distinct = rows.compress(is_first, 0).reshape(-1, *slices.shape[1:])
    results = [np.ascontiguousarray(np.moveaxis(distinct, 0, axis), input._array.dtype)]
    if return_inverse:
        inverse = np.empty(len(rows), np.int64)
        inverse[... if order is None else order] = is_first.cumsum() - 1
        results.append(inverse.reshape(input._shape) if dim is None else inverse)
    if return_counts:
        results.append(np.diff(is_first.nonzero()[0], append=len(rows)).astype(np.int64, copy=False))
    return tuple(map(wrap, results)) if len(results) > 1 else wrap(results[0])


@op(overloads="default")
def unique(
    input: Tensor,
    sorted: bool = True,  # noqa: ARG001 - a sorted result satisfies either value
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct values, in a tuple with the inverse and the counts if those are asked for."""
    return _distinct(input, dim, True, return_inverse, return_counts)


@op
def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """Like `unique`, but it merges only neighbours."""
    return _distinct(input, dim, False, return_inverse, return_counts)
