"""Sorting along a dim, wholly or for the top few. Every sort is stable."""

from __future__ import annotations

import operator

from atenshim._core.arguments import wrap_dim
from atenshim._core.registry import op
from atenshim._core.tensor import Tensor
from atenshim._kernels.sorting import stable_order, top_positions
from atenshim._primitives.picks import ValuesIndices, picked, positions


@op(overloads="default stable stable_out")
def argsort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = False,  # noqa: ARG001 - a stable order satisfies either value
) -> Tensor:
    """The indices that put the elements along `dim` in order."""
    return positions("sort", input, dim, lambda lanes: stable_order(lanes, descending))


@op(overloads="default stable values values_stable")
def sort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = False) -> ValuesIndices:
    """The `values` in order along `dim`, and the `indices` that they came from. NaN counts as the largest."""
    return picked(input, dim, argsort(input, dim, descending, stable=stable))


@op
def msort(input: Tensor) -> Tensor:
    """The values in rising order along dim 0."""
    return sort(input, 0).values


def lane_length(input: Tensor, dim: int) -> int:
    return (input._shape or (1,))[wrap_dim(dim, input.ndim)]


@op(overloads="default values")
def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,  # noqa: ARG001 - a sorted result satisfies either value
) -> ValuesIndices:
    """The `k` largest `values` along `dim`, or the smallest, and their `indices`."""
    count, length = operator.index(k), lane_length(input, dim)
    if not 0 <= count <= length:
        raise RuntimeError(f"topk(): k is {count}, which is out of range for a dim of size {length}")
    return picked(input, dim, positions("topk", input, dim, lambda lanes: top_positions(lanes, count, largest)))
