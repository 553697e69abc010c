"""A table's rows and their bookkeeping, on arrays that are already checked. Keys are flat uint64 words."""

from __future__ import annotations

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.hashing import KeyedColumns
from atenshim._kernels.rows import take_rows
from atenshim._tables.changes import MODIFIED
from atenshim._tables.settings import Settings


class Store:
    def __init__(self, settings: Settings, seed: int) -> None:
        self.settings, self.seed, self.clock = settings, seed, 0
        empty = {"values": settings.zero_rows(0), "statuses": np.empty(0, np.uint8), "stamps": np.empty(0, np.int64)}
        self.rows = KeyedColumns(**empty)
        self.candidates = KeyedColumns(counts=np.empty(0, np.int64))  # keys that are seen and not yet admitted
        self.erased = KeyedColumns()  # since the last export

    def slots(self, keys: Array, admit: bool = False, force: bool = False) -> Array:
        """Each key's slot, or -1.

        With `admit`, an absent key is counted, and given its default row once the filter lets it in.
        With `force`, it gets a slot whose values the caller must write.
        """
        slots = self.rows.find(keys)
        if not (admit or force) or not len(absent := (slots < 0).nonzero()[0]):
            return slots
        if admit and self.settings.permit_filter_value > 1:
            absent = absent[self._count(keys[absent])]
        first, newcomers = len(self.rows), keys if len(absent) == len(keys) else keys[absent]
        slots[absent] = self.rows.add(newcomers)
        self.rows["statuses"][first:], self.rows["stamps"][first:] = MODIFIED, self.clock
        if admit:
            self.settings.fill_defaults(self.rows["values"][first:], self.rows["keys"][first:], self.seed)
        self.forget_counts(self.rows["keys"][first:])
        return slots

    def _count(self, keys: Array) -> Array:
        """Count each occurrence, and tell which belong to a key that has now been seen enough."""
        first, slots = len(self.candidates), self.candidates.add(keys)
        counts = self.candidates["counts"]
        counts[first:] = 0
        np.add.at(counts, slots, 1)
        return counts[slots] >= self.settings.permit_filter_value

    def forget_counts(self, keys: Array) -> None:
        if len(self.candidates):
            self.candidates.remove(self.candidates.find(keys))

    def read(self, keys: Array, slots: Array, defaults: bool) -> Array:
        """A copy of the rows. Where there is none, the key's default or else zeros."""
        if slots.min(initial=0) >= 0:
            return take_rows(self.rows["values"], slots)
        absent = (slots < 0).nonzero()[0]
        stand_ins = self.settings.zero_rows(len(absent))
        if defaults:
            self.settings.fill_defaults(stand_ins, keys[absent], self.seed)
        if len(absent) == len(slots):
            return stand_ins
        rows = take_rows(self.rows["values"], np.maximum(slots, 0))
        rows[absent] = stand_ins
        return rows

    def write(self, slots: Array, values: Array, statuses: Array | None = None) -> None:
        self.rows.write("values", slots, values)
        self.rows.write("statuses", slots, np.full(len(slots), MODIFIED, np.uint8) if statuses is None else statuses)
        self.rows.write("stamps", slots, np.full(len(slots), self.clock, np.int64))

    def expired(self) -> Array:
        limit, keys = self.settings.evict_filter_value, self.rows["keys"]
        return keys[:0] if limit is None else keys[self.rows["stamps"] < self.clock - limit]

    def unmatched(self, keys: Array) -> Array:
        """Those of `keys` that have no row."""
        return keys[self.rows.find(keys) < 0]
