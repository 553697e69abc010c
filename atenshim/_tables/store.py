"""A table's rows and their bookkeeping, on arrays that are already checked. Keys are flat uint64 words."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.hashing import KeyedColumns
from atenshim._kernels.journal import Journal
from atenshim._kernels.rows import take_rows
from atenshim._tables.changes import MODIFIED, UNCHANGED
from atenshim._tables.settings import Settings


class Store:
    def __init__(self, settings: Settings, seed: int) -> None:
        self.settings, self.seed, self.clock, self.journal = settings, seed, 0, Journal()
        empty = {"values": settings.zero_rows(0), "statuses": np.empty(0, np.uint8), "stamps": np.empty(0, np.int64)}
        self.rows = KeyedColumns(self.journal, **empty)
        self.candidates = KeyedColumns(self.journal, counts=np.empty(0, np.int64))  # seen and not yet admitted
        self.erased = KeyedColumns(self.journal)  # since the last export

    def slots(self, keys: Array, admit: bool = False) -> Array:
        """Each key's slot, or -1. With `admit`, an absent key is counted, and gets a row once the filter allows."""
        slots = self.rows.find(keys)
        if not admit or not len(absent := (slots < 0).nonzero()[0]):
            return slots
        if self.settings.permit_filter_value > 1:
            absent = absent[self._count(keys[absent])]

        def fill(_slots: Array, new: dict[str, Array]) -> None:
            new["statuses"][...], new["stamps"][...] = MODIFIED, self.clock
            self.settings.fill_defaults(new["values"], new["keys"], self.seed)

        slots[absent] = self._add(keys, absent, fill)
        return slots

    def _add(self, keys: Array, absent: Array, fill: Callable[[Array, dict[str, Array]], None]) -> Array:
        first = len(self.rows)
        slots = self.rows.add(keys if len(absent) == len(keys) else keys[absent], fill)
        self.forget_counts(self.rows["keys"][first:])
        return slots

    def _count(self, keys: Array) -> Array:
        """Count each occurrence, and tell which belong to a key that has now been seen enough."""
        slots = self.candidates.add(keys, lambda _, new: new["counts"].fill(0))
        counts = self.candidates["counts"]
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

    def write(self, keys: Array, values: Array, statuses: Array | None, insert: bool) -> None:
        """Without `insert`, absent keys are skipped."""
        slots = self.rows.find(keys)
        columns = {
            "values": values,
            "statuses": np.full(len(keys), MODIFIED, np.uint8) if statuses is None else statuses,
            "stamps": np.full(len(keys), self.clock, np.int64),
        }

        def write_columns() -> None:
            for name, rows in columns.items():
                self.rows.write(name, slots, rows)

        def fill(new_slots: Array, _new: dict[str, Array]) -> None:
            slots[absent] = new_slots
            self.journal.run(write_columns)

        if insert and len(absent := (slots < 0).nonzero()[0]):
            self._add(keys, absent, fill)
        else:
            self.journal.run(write_columns)

    def mark_exported(self) -> None:
        self.rows["statuses"][...], self.erased = UNCHANGED, KeyedColumns(self.journal)

    def expired(self) -> Array:
        limit, keys = self.settings.evict_filter_value, self.rows["keys"]
        return keys[:0] if limit is None else keys[self.rows["stamps"] < self.clock - limit]

    def unmatched(self, keys: Array) -> Array:
        """Those of `keys` that have no row."""
        return keys[self.rows.find(keys) < 0]
