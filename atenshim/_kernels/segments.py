"""Reducing entries by the slot that each belongs to. Results have a row for each slot that is not empty."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple

import numpy as np

from atenshim._kernels import rows
from atenshim._kernels.arrays import Array, index_type
from atenshim._kernels.copying import contiguous_1d
from atenshim._kernels.csr import Csr
from atenshim._kernels.lazy import lazy
from atenshim._kernels.ordering import concatenated_ranges, expand_pointers, sort_keys
from atenshim._kernels.pool import get_num_threads, run_ranges, split_by_entries
from atenshim._kernels.stand_ins import loops_for
from atenshim._kernels.tuning import FLOATS, GRAIN, LIGHT_GRAIN, SCIPY_FROM

# The most terms that are added in sequence, by the bytes of a real number. Rounding errors grow with each one.
_MOST_IN_SEQUENCE = {4: 1 << 9, 8: 1 << 14}
_PIECE = 1 << 7  # terms in each piece of a longer sum


def _totals(slots: Array, values: Array, bound: int) -> Array:
    """Each slot's values, added in order."""
    if len(slots) < SCIPY_FROM:
        return np.bincount(slots, values, bound).astype(values.dtype, copy=False)
    from scipy.sparse import csc_array

    ends = np.array([0, len(slots)], index_type(len(slots)))
    return np.reshape(csc_array((values, slots, ends), (bound, 1)) @ np.ones(1, values.dtype), bound)


class _Pieces(NamedTuple):
    """Long rows cut into pieces, which are summed as further rows after the real ones."""

    long_rows: Array
    of_entry: Array
    by_row: Runs


class Segments:
    """Entries in any order. `slots` names each one's, below `bound`."""

    def __init__(self, slots: Array, bound: int) -> None:
        self.slots, self.bound = slots, bound
        counts = self._counts()
        self.filled: Array = counts.nonzero()[0]
        self.count = len(self.filled)
        self.sizes: Array = self._compact(counts)

    def _counts(self) -> Array:
        count, dtype = len(self.slots), index_type(len(self.slots))
        if not (loops := loops_for("ordering.count", count)):
            return _totals(self.slots, np.ones(count, dtype), self.bound)
        parts = min(get_num_threads(), count // max(self.bound, LIGHT_GRAIN) + 1)
        cuts, by_part = np.arange(parts + 1) * count // parts, np.zeros((parts, self.bound), dtype)
        run_ranges(loops.count, range(parts + 1), cuts, self.slots, by_part)
        return np.asarray(reduce(np.add, by_part))

    def _compact(self, per_slot: Array) -> Array:
        return per_slot if self.count == self.bound else per_slot.take(self.filled, axis=0)

    @lazy
    def of_entry(self) -> Array:
        """Each entry's row of a result."""
        if self.count == self.bound:
            return self.slots
        return rows.take_rows(
            rows.place_rows(np.arange(self.count, dtype=index_type(self.count)), self.filled, self.bound), self.slots
        )

    @lazy
    def _longest(self) -> int:
        return int(self.sizes.max(initial=0))

    def _would_drift(self, values: Array) -> bool:
        if values.dtype.kind not in "fc":
            return False
        limit = _MOST_IN_SEQUENCE[values.real.itemsize]
        return len(values) > limit and self._longest > limit

    @lazy
    def _pieces(self) -> _Pieces:
        is_long = self.sizes > min(_MOST_IN_SEQUENCE.values())
        long_rows, entries = is_long.nonzero()[0], is_long.take(self.of_entry).nonzero()[0]
        sizes, by_row = self.sizes[long_rows], entries[sort_keys(self.of_entry[entries], self.count)[1]]
        pointers = np.append(0, (-(-sizes // _PIECE)).cumsum())
        of_entry = self.of_entry.astype(index_type(self.count + int(pointers[-1])))
        of_entry[by_row] = self.count + concatenated_ranges(pointers[:-1] * _PIECE, sizes) // _PIECE
        return _Pieces(long_rows, of_entry, Runs(pointers))

    def _sum_in_pieces(self, values: Array) -> Array:
        long_rows, of_entry, by_row = self._pieces
        sums = rows.add_rows(values, of_entry, self.count + int(by_row.pointers[-1]))
        sums[long_rows] = by_row.sum(sums[self.count :])
        return sums[: self.count].copy()

    def _sum_in_float64(self, values: Array) -> Array:
        """Float32 scalars do not drift in this, so they need no pieces, whose making takes a sort."""
        parts = min(len(values) // max(4 * self.bound, GRAIN) + 1, 4)  # never by the threads: the bits would vary
        cuts = np.arange(parts + 1) * len(values) // parts
        if loops := loops_for("segments.sum_slots", len(values), values.dtype):
            by_part: Any = np.zeros((parts, self.bound))
            run_ranges(loops.sum_slots, range(parts + 1), cuts, self.slots, contiguous_1d(values), by_part)
        else:
            by_part = [_totals(self.slots[a:b], values[a:b].astype(np.float64), self.bound) for a, b in pairwise(cuts)]
        return self._compact(reduce(np.add, by_part)).astype(values.dtype)

    def sum(self, values: Array) -> Array:
        """As accurate as a strided sum, however many entries share a slot."""
        return self._sum(rows.upcast_halves(values)).astype(values.dtype, copy=False)

    def _sum(self, values: Array) -> Array:
        if values.ndim == 1 and values.dtype == np.float32:
            return self._sum_in_float64(values)
        if self._would_drift(values):
            return self._sum_in_pieces(values)
        if values.ndim > 1:  # wide rows for the empty slots could outgrow the entries
            return rows.add_rows(values, self.of_entry, self.count)
        return self._compact(rows.add_rows(values, self.slots, self.bound))

    def extreme(self, values: Array, largest: bool) -> Array:
        """NaN wins."""
        return rows.extreme_rows(values, self.of_entry, self.count, largest)

    def spread(self, per_row: Array) -> Array:
        return rows.take_rows(per_row, self.of_entry)


class Runs(Segments):
    """The case of entries in order of their slots, which CSR pointers then delimit."""

    def __init__(self, pointers: Array) -> None:
        self.bound, self.filled = len(pointers) - 1, (pointers[1:] != pointers[:-1]).nonzero()[0]
        self.count = len(self.filled)
        self.pointers = pointers if self.count == self.bound else np.append(pointers.take(self.filled), pointers[-1])

    @lazy
    def of_entry(self) -> Array:
        return expand_pointers(self.pointers)

    @lazy
    def sizes(self) -> Array:
        return self.pointers[1:] - self.pointers[:-1]

    def _in_loop(self, loop: Callable[..., None], values: Array, *options: bool) -> Array:
        out, bounds = np.empty((self.count, *values.shape[1:]), values.dtype), split_by_entries(self.pointers)
        run_ranges(loop, bounds, self.pointers, contiguous_1d(values), *options, out.reshape(-1))
        return out

    def _sum(self, values: Array) -> Array:
        """Real scalars are added in order, in float64. Long runs of float64 itself need NumPy's pairwise sum."""
        if values.ndim > 1:
            return super()._sum(values)
        if values.dtype not in FLOATS or (values.dtype == np.float64 and self._longest > _MOST_IN_SEQUENCE[4]):
            return np.add.reduceat(values, self.pointers[:-1], 0, values.dtype)
        if loops := loops_for("segments.sum_runs", len(values), values.dtype):
            return self._in_loop(loops.sum_runs, values)
        if len(values) < SCIPY_FROM:
            return np.bincount(self.of_entry, values, self.count).astype(values.dtype, copy=False)
        one_column = Csr((self.count, 1), self.pointers, np.zeros(len(values), self.pointers.dtype))
        sums: Array = one_column.scipy(values.astype(np.float64, copy=False)) @ np.ones(1)
        return sums.reshape(self.count).astype(values.dtype, copy=False)

    def extreme(self, values: Array, largest: bool) -> Array:
        wide = rows.upcast_halves(values)
        if prod(wide.shape[1:]) == 1 and (loops := loops_for("segments.extreme_of_runs", len(wide), wide.dtype)):
            out = self._in_loop(loops.extreme_of_runs, wide, largest)
        else:
            out = (np.maximum if largest else np.minimum).reduceat(wide, self.pointers[:-1], 0, wide.dtype)
        if out.dtype.kind == "f":
            out += 0  # which of 0.0 and -0.0 wins is up to the processor, so neither does
        return out.astype(values.dtype, copy=False)
