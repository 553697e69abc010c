"""Arrays whose rows are found by 64-bit keys."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from math import prod
from types import ModuleType
from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array, aligned_empty
from atenshim._kernels.journal import Journal
from atenshim._kernels.pool import run_ranges, split_evenly
from atenshim._kernels.tuning import has_numba

MAX_KEYS = 2**31 - 1
_LOOKUP_COST = 8  # in the pool's unit of work, one element of a map


@cache
def _loops() -> ModuleType:
    if not has_numba():
        raise ImportError("MapTensor's hash table needs Numba, which is not installed: pip install numba")
    return import_module("atenshim._kernels.loops.hashing")


def _words(rows: Array) -> Array:
    """Contiguous rows as a matrix of unsigned integers, since a copy needs no loop per dtype."""
    return rows.reshape(len(rows), prod(rows.shape[1:])).view(f"u{min(rows.itemsize, 8)}")


class KeyedColumns:
    """Slots 0 to len - 1 each hold a key and one row of every column. Keys come as contiguous uint64 arrays.

    Columns are given as empty arrays. Only `remove` moves a key. After a call that was cut short, the journal's
    `repair` undoes an `add` and finishes a `remove`.
    """

    def __init__(self, journal: Journal, **columns: Array) -> None:
        self._loops, self._journal = _loops(), journal
        self._columns = {"keys": np.empty(0, np.uint64), **columns}
        self._count, self._buckets = 0, np.zeros(2, np.uint32)
        self._salt = np.uint64(int.from_bytes(os.urandom(8)))  # no result depends on it, and no input can aim at it

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, column: str) -> Array:
        """A view, which the next `add` or `remove` outdates."""
        return self._columns[column][: self._count]

    @property
    def nbytes(self) -> int:
        return self._buckets.nbytes + sum(column.nbytes for column in self._columns.values())

    def _index(self) -> tuple[Array, Array, np.uint64]:
        return self._buckets, self._columns["keys"], self._salt

    def find(self, keys: Array) -> Array:
        """Each key's slot, or -1."""
        slots = np.empty(len(keys), np.int64)
        run_ranges(self._loops.find, split_evenly(len(keys), _LOOKUP_COST), *self._index(), keys, slots)
        return slots

    def add(self, keys: Array, fill: Callable[[Array, dict[str, Array]], object] | None = None) -> Array:
        """Each key's slot. Those without one get the next, in order of first appearance.

        `fill(slots, new)` is given the new rows of each column to write, before their keys count as present.
        """
        needed, capacity = self._count + len(keys), len(self._columns["keys"])
        if needed > MAX_KEYS:
            raise RuntimeError(f"a table holds at most {MAX_KEYS} keys, and this call could bring it to {needed}")
        if needed > capacity:
            self._resize(min(max(needed, capacity * 5 // 4), MAX_KEYS))
        slots = np.empty(len(keys), np.int64)

        def insert() -> None:
            count = self._loops.add(*self._index(), self._count, keys, slots)
            if fill is not None:
                fill(slots, {name: column[self._count : count] for name, column in self._columns.items()})
            self._count = count

        self._journal.run(insert, repair=self._reindex)
        self._trim()
        return slots

    def remove(self, slots: Array) -> None:
        """Slots may repeat or be -1. The last keys move into the gaps."""
        slots = np.unique(slots[slots >= 0])
        count = self._count - len(slots)
        gaps = slots[: slots.searchsorted(count)]
        movers = np.setdiff1d(np.arange(count, self._count), slots[len(gaps) :], assume_unique=True)

        def close_gaps() -> None:
            for column in self._columns.values():
                column[gaps] = column[movers]
            self._count = count

        def unlink() -> None:
            self._loops.remove(*self._index(), slots)
            self._loops.repoint(*self._index(), movers, gaps)
            close_gaps()

        def finish() -> None:
            close_gaps()
            self._reindex()

        self._journal.run(unlink, repair=finish)
        self._trim()

    def write(self, column: str, slots: Array, rows: Array) -> None:
        """The last of a repeated slot wins, and a slot of -1 is skipped."""
        self._loops.place(_words(np.ascontiguousarray(rows)), slots, _words(self._columns[column]))

    def cast(self, column: str, dtype: np.dtype[Any]) -> None:
        self._columns[column] = self._columns[column].astype(dtype, copy=False)

    def _trim(self) -> None:
        if len(self._columns["keys"]) > self._count * 4 // 3 + 64:
            self._resize(self._count * 9 // 8)

    def _resize(self, capacity: int) -> None:
        """Everything is allocated before anything is replaced, so running out of memory loses nothing."""
        columns = {name: aligned_empty((capacity, *old.shape[1:]), old.dtype) for name, old in self._columns.items()}
        for name, column in columns.items():
            column[: self._count] = self[name]
        size = 2 << (capacity * 3 // 4).bit_length()  # at most two thirds full
        self._columns, self._buckets = columns, self._buckets if size == len(self._buckets) else self._hashed(size)

    def _hashed(self, size: int) -> Array:
        buckets, keys = np.zeros(size, np.uint32), self["keys"]
        self._loops.add(buckets, keys, self._salt, 0, keys, np.empty(len(keys), np.int64))
        return buckets

    def _reindex(self) -> None:
        self._buckets = self._hashed(len(self._buckets))


@cache
def _normal_quantiles(std: float, dtype: np.dtype[Any]) -> Array:
    from scipy.special import ndtri

    quantiles: Array = std * ndtri((np.arange(1 << 16) + 0.5) / (1 << 16))
    return quantiles.astype(dtype).view(f"u{dtype.itemsize}")


def fill_normal(rows: Array, keys: Array, seed: int, std: float) -> None:
    """Each row depends on its key and the seed alone: not on the batch, the thread or the order of arrival."""
    out, choices = _words(rows), _normal_quantiles(std, rows.dtype)
    run_ranges(_loops().draw, split_evenly(len(keys), out.shape[1]), keys, np.uint64(seed), choices, out)
