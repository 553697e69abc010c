"""Entries that writes have removed, and that go all at once when the tensor is next read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from atenshim._core.storage import IndexMemory, SparseStorage
from atenshim._kernels.arrays import Array
from atenshim._pattern.pattern import Pattern
from atenshim.c10 import ScalarType
from atenshim.c10.scalar_type import FROM_NUMPY


class Draft(NamedTuple):
    """A matrix's old pattern, with values that nobody else can reach. A removed entry's is zero."""

    pattern: Pattern
    values: Array
    is_kept: Array
    finish: Callable[[Draft], SparseStorage]


class DraftStorage(SparseStorage):
    """Becomes plain storage when asked for its entries, so that a run of writes moves them once and not each time."""

    draft: Draft

    @classmethod
    def take_over(cls, storage: SparseStorage, draft: Draft) -> None:
        """Turn plain `storage` into this kind. Its aliases share the object, so it changes in place."""
        kept = ("shape", "layout", "block", "indexed_dim", *cls.COUNTS)
        storage.__dict__, storage.__class__ = {name: getattr(storage, name) for name in kept} | {"draft": draft}, cls

    def current(self) -> SparseStorage:
        if (draft := self.__dict__.get("draft")) is not None:  # or another thread has finished it
            self.__dict__.update(vars(draft.finish(draft)))
            self.__class__ = SparseStorage  # type: ignore[assignment]
            self.__dict__.pop("draft", None)
        return self

    values = property(lambda self: self.current().values)
    pattern = property(lambda self: self.current().pattern)

    @property
    def dtype(self) -> ScalarType:
        return FROM_NUMPY[self.draft.values.dtype]

    def relocate(self, moved: Callable[[Array], Any]) -> None:
        self.current().relocate(moved)

    def public_indices(self) -> tuple[IndexMemory, ...]:
        return self.current().public_indices()
