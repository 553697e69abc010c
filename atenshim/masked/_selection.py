"""The cells that a mask selects, grouped into the lines of a reduction. Each op is written once, for both kinds."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod

import atenshim
from atenshim._core.arguments import broadcast_shapes
from atenshim._core.tensor import Tensor, wrap
from atenshim._ops.shape.rearranging import constant_pad_nd
from atenshim._ops.sparse.lines import LinesOf
from atenshim._pattern.pattern import Coo
from atenshim._primitives.entries import Entries, entries, is_sparse, values_at
from atenshim.c10 import ScalarType
from atenshim.c10.limits import check_implicit_dense


def identity(reduction: str, dtype: ScalarType) -> float:
    """The value that leaves a reduction's result as it is."""
    if reduction in ("sum", "prod"):
        return int(reduction == "prod")
    if dtype.is_inexact:
        return math.inf if reduction == "amin" else -math.inf
    low, high = (0, 1) if dtype is ScalarType.Bool else (atenshim.iinfo(dtype).min, atenshim.iinfo(dtype).max)
    return high if reduction == "amin" else low


def checked_mask(input: Tensor, mask: Tensor) -> Tensor:
    if broadcast_shapes(input._shape, mask._shape) != input._shape:
        raise IndexError(f"a mask of size {list(mask.shape)} does not broadcast to the input's {list(input.shape)}")
    return mask.bool().expand(input._shape) if mask._shape != input._shape else mask.bool()


def strided(tensor: Tensor) -> Tensor:
    if is_sparse(tensor):
        check_implicit_dense(tensor._shape, "the result of this masked op")
    return tensor.to_dense()


class Selection(ABC):
    """`values` holds the selected cells. A tensor like it is "per cell", and one that `reduce` gives is "per line"."""

    values: Tensor

    @abstractmethod
    def only(self, per_cell: Tensor, fill: float) -> Tensor:
        """With `fill` in any place that stands for no selected cell."""

    @abstractmethod
    def reduce(self, reduction: str, per_cell: Tensor) -> Tensor:
        """The "sum", "prod", "amax" or "amin" of each line."""

    @abstractmethod
    def spread(self, per_line: Tensor) -> Tensor:
        """Each line's value at each of its cells."""

    @abstractmethod
    def positions(self) -> Tensor:
        """Where each cell is along its line."""

    @abstractmethod
    def ranked(self, rank: Tensor) -> Tensor:
        """The value of each line that has this place in ascending order, in which NaN comes last."""

    def count(self) -> Tensor:
        return self.reduce("sum", atenshim.ones(self.values.shape, dtype=ScalarType.Long))


class Masked(Selection):
    """All cells of a strided tensor, with each line along the last dim, and a mask of those that count."""

    def __init__(self, input: Tensor, mask: Tensor, dims: tuple[int, ...]) -> None:
        self._dims, self._ends = dims, tuple(range(input.ndim - len(dims), input.ndim))
        self._moved = input.movedim(dims, self._ends).shape
        lines = (*self._moved[: input.ndim - len(dims)], math.prod(input.size(dim) for dim in dims))
        values, self._mask = (tensor.movedim(dims, self._ends).reshape(lines) for tensor in (input, mask))
        self.values = self.only(values, 0)  # so that a NaN under the mask reaches no gradient

    def only(self, per_cell: Tensor, fill: float) -> Tensor:
        return per_cell.masked_fill(~self._mask, fill)

    def reduce(self, reduction: str, per_cell: Tensor) -> Tensor:
        neutral = identity(reduction, per_cell.dtype)
        filled = self.only(per_cell, neutral) if per_cell.size(-1) else constant_pad_nd(per_cell, (0, 1), neutral)
        per_line: Tensor = getattr(filled, reduction)(-1, True)
        return per_line

    def spread(self, per_line: Tensor) -> Tensor:
        return per_line

    def positions(self) -> Tensor:
        return atenshim.arange(self.values.size(-1))

    def ranked(self, rank: Tensor) -> Tensor:
        last = math.nan if self.values.is_floating_point() else identity("amin", self.values.dtype)
        return self.only(self.values, last).sort(stable=True).values.gather(-1, rank)

    def in_place(self, per_cell: Tensor) -> Tensor:
        return per_cell.reshape(self._moved).movedim(self._ends, self._dims).contiguous()


class Listed(Selection):
    """The selected cells alone, as entries. Only the lines that have some are there."""

    def __init__(self, input: Tensor, mask: Tensor, dims: tuple[int, ...]) -> None:
        stored = entries(mask if is_sparse(mask) else mask.to_sparse()).coalesced().with_indexed_dims(input.ndim)
        pattern, is_selected = stored.pattern, stored.values._array
        if not is_selected.all():
            coords = [along[is_selected] for along in pattern.coords]
            pattern = Coo(pattern.shape, coords, len(coords[0]), coalesced=pattern.coalesced)
        self.values = values_at(input, pattern)
        self.lines = LinesOf(Entries(pattern, self.values), dims)
        self._line_of = wrap(self.lines.of_entry).long()

    def only(self, per_cell: Tensor, _fill: float) -> Tensor:
        return per_cell

    def reduce(self, reduction: str, per_cell: Tensor) -> Tensor:
        if reduction == "sum":
            return self.lines.sum(per_cell)
        start = per_cell.new_full((self.lines.kept.count,), identity(reduction, per_cell.dtype))
        return start.scatter_reduce(0, self._line_of, per_cell, reduction, include_self=False)

    def spread(self, per_line: Tensor) -> Tensor:
        return self.lines.spread(per_line)

    def positions(self) -> Tensor:
        return wrap(self.lines.positions())

    def ranked(self, rank: Tensor) -> Tensor:
        by_value, counts = self.values.argsort(stable=True), self.count()
        by_line = by_value[self._line_of[by_value].argsort(stable=True)]
        return self.values[by_line[counts.cumsum(0) - counts + rank]]


def require_mask(name: str, input: Tensor, mask: Tensor | None) -> Tensor:
    if mask is None and is_sparse(input):
        raise ValueError(f"masked.{name} of a sparse tensor needs a mask, to say whether absent cells count")
    return checked_mask(input, atenshim.ones((), dtype=ScalarType.Bool) if mask is None else mask)
