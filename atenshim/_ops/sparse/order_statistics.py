"""Cells of a sparse tensor by their rank along a dim, counting absent ones as zeros."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from atenshim._core.arguments import wrap_dim
from atenshim._core.derivative import Derivative, is_recorded
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.rows import upcast_halves
from atenshim._kernels.sorting import top_of_runs
from atenshim._ops.reduction.order_statistics import middle_rank
from atenshim._ops.sparse.lines import LinesOf, on_lines
from atenshim._primitives.checks import check_category
from atenshim._primitives.entries import entries
from atenshim._primitives.picks import ValuesIndices, picked
from atenshim.c10.limits import check_implicit_dense


class _Ranking:
    """The nonzero entries of each line that has any, line after line and in order along it."""

    def __init__(self, input: Tensor, dim: int) -> None:
        stored = entries(input.detach()).scalars().distinct()
        if not stored.values._array.all():
            stored = stored.where(stored.values._array != 0)
        self.dim, self.lines = dim, LinesOf(stored, (dim,))
        self.values, self.positions = upcast_halves(stored.values._array), stored.pattern.coords[dim]
        if not (stored.pattern.is_row_major and dim == input.ndim - 1):
            order = self.lines.in_order()[1]
            self.values, self.positions = self.values.take(order), self.positions.take(order)
        self.sizes = self.lines.segments.sizes.astype(np.int64)
        self.starts = self.sizes.cumsum() - self.sizes

    def _zeros(self, line: Array, nth: Array) -> Array:
        """Where the nth zero of each of those lines is: past the entries that have at most n zeros before them."""
        offsets = np.arange(len(self.sizes)) * self.lines.length
        zeros_before = (offsets + self.starts).repeat(self.sizes) + self.positions - np.arange(len(self.positions))
        return np.asarray(nth + zeros_before.searchsorted(offsets[line] + nth, side="right") - self.starts[line])

    def indices(self, ranks: Array, if_empty: Array, largest: bool) -> Tensor:
        """Where along each line the cells of those `ranks` are, from the largest or the smallest. NaN is large."""
        counts = np.minimum(self.sizes, ranks.max(initial=0) + 1)
        best, starts = top_of_runs(self.values, self.starts, self.sizes, counts, largest), counts.cumsum() - counts
        beats_zero = np.append(0, ((self.values[best] < 0) != largest).cumsum())
        ahead, zeros = (beats_zero[starts + counts] - beats_zero[starts])[:, None], self.lines.absent[:, None]
        past = ranks - ahead
        is_zero = (past >= 0) & (past < zeros)
        found = self.positions[best[starts[:, None] + np.where(is_zero, 0, np.where(past < 0, ranks, ranks - zeros))]]
        found = found.astype(np.int64)
        if is_zero.any():
            found[is_zero] = self._zeros(is_zero.nonzero()[0], past[is_zero])
        return (self.lines.strided(found - if_empty, False) + wrap(if_empty)).movedim(-1, self.dim).contiguous()


@on_lines("topk")
def _topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> ValuesIndices:  # noqa: ARG001 - always sorted, which either value allows
    check_category("topk", input.dtype, "bif")
    dim = wrap_dim(dim, input.ndim)
    if not 0 <= k <= input._shape[dim]:
        raise RuntimeError(f"topk(): k is {k}, which is out of range for a dim of size {input._shape[dim]}")
    shape = (*input._shape[:dim], k, *input._shape[dim + 1 :])
    check_implicit_dense(shape, "the result of topk()", "pick the lines that have entries first, with index_select")
    return picked(input, dim, _Ranking(input, dim).indices(np.arange(k), np.arange(k), bool(largest)))


@on_lines("kthvalue")
def _kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> ValuesIndices:
    check_category("kthvalue", input.dtype, "bif")
    dim, rank = wrap_dim(dim, input.ndim), np.array([operator.index(k) - 1])
    if not 1 <= k <= input._shape[dim]:
        raise RuntimeError(f"kthvalue(): k is {k}, which is out of range for a dim of size {input._shape[dim]}")
    return picked(input, dim, _Ranking(input, dim).indices(rank, rank, False), keepdim)


_SHARED = Derivative("MedianBackward0", ["values", "shares"], {"values": lambda g, shares: g * shares})


def _shared_among_ties(input: Tensor, value: Tensor) -> Tensor:
    """The `value`, with its gradient spread evenly over the cells that equal it, absent ones among them."""
    if is_recorded((input,)):
        values = entries(input).scalars().distinct().values
        is_tie = values.isnan() if value.isnan() else values == value
        ties = int(is_tie.sum()) + (input.numel() - len(values)) * bool(value == 0)
        _SHARED.attach((values, is_tie.to(values.dtype) / ties), value)
    return value


def _median(name: str) -> None:
    @on_lines(name)
    def kernel(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
        check_category(name, input.dtype, "bif")
        if dim is None:
            if keepdim:
                raise TypeError(f"{name}() takes keepdim only with dim")
            return _shared_among_ties(input, kernel(input.detach().reshape(-1), 0).values)
        dim = wrap_dim(dim, input.ndim)
        ranking, length = _Ranking(input, dim), input._shape[dim]
        nans = np.add.reduceat(ranking.values != ranking.values, ranking.starts, dtype=np.int64)[:, None]
        middle = middle_rank(name, length, nans), middle_rank(name, length, np.zeros(1, np.int64))
        return picked(input, dim, ranking.indices(*middle, False), keepdim)


_median("median")
_median("nanmedian")
