"""Reading and writing a few cells of a sorted matrix where they lie, at a cost that follows those cells."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from atenshim._core.derivative import is_recorded
from atenshim._core.draft import Draft, DraftStorage
from atenshim._core.storage import SparseStorage
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.cells import Cells
from atenshim._kernels.selecting import find_cells
from atenshim._kernels.tuning import fits_pointers
from atenshim._pattern.pattern import Pattern
from atenshim._primitives.entries import Entries, storage_of
from atenshim.c10.limits import check_implicit_dense


def _without_removed(draft: Draft) -> SparseStorage:
    pattern, values = Entries(draft.pattern, wrap(draft.values)).where(draft.is_kept)
    return SparseStorage(pattern, values._array)


class StoredCells(NamedTuple):
    """A CSR, CSC or coalesced COO matrix that is no view, outside autograd. Entries go by position, and -1 is none."""

    tensor: Tensor
    pattern: Pattern
    values: Array

    @classmethod
    def of(cls, tensor: Tensor, *operands: Tensor) -> StoredCells | None:
        storage = storage_of(tensor)
        if tensor._view is not None or is_recorded((tensor, *operands)):
            return None
        if type(storage) is DraftStorage:
            return cls(tensor, *storage.draft[:2])
        if type(storage) is not SparseStorage or len(storage.shape) != 2 or tensor._shared_version().loans:
            return None
        pattern, values = storage.pattern, storage.values
        if storage.indexed_dim != 2 or storage.block or not (values.flags.writeable and values.strides[0]):
            return None
        if pattern.layout.is_compressed:
            return cls(tensor, pattern, values) if pattern.is_canonical else None
        return cls(tensor, pattern, values) if pattern.coalesced and fits_pointers(len(tensor), len(values)) else None

    def entry_at(self, row: int, column: int) -> int:
        line, index = (column, row) if (by_column := self.pattern.layout.by_column) else (row, column)
        matrix = self.pattern.matrix(by_column)
        start, stop = matrix.pointers[line : line + 2].tolist()
        found = bisect_left(matrix.columns, index, start, stop)
        return found if found < stop and matrix.columns[found] == index else -1

    def entries_at(self, cells: Cells) -> Array:
        check_implicit_dense(cells.index_shape, "the cells of this index", "select along one dim at a time")
        by_column, coords = self.pattern.layout.by_column, np.broadcast_arrays(*cells.coordinates)
        lines, indices = (coord.reshape(-1) for coord in (coords[::-1] if by_column else coords))
        return find_cells(self.pattern.matrix(by_column), lines, indices)

    def entries_in(self, dim: int, index: int) -> Array:
        """Those of one row or column."""
        matrix = self.pattern.matrix(by_column := self.pattern.layout.by_column)
        return (
            np.arange(*matrix.pointers[index : index + 2])
            if dim == by_column
            else (matrix.columns == index).nonzero()[0]
        )

    def read(self, entries: Array, shape: tuple[int, ...]) -> Tensor:
        cells, is_stored = np.zeros(len(entries), self.values.dtype), entries >= 0
        cells[is_stored] = self.values[entries[is_stored]]
        return wrap(cells.reshape(shape))

    def write(self, entries: Array, new: Array) -> bool:
        """As in any assignment, a zero removes its entry. False, with nothing done, if an entry would be added."""
        storage, is_kept, values = storage_of(self.tensor), new != 0, self.values
        if entries.min(initial=0) < 0:
            if is_kept[entries < 0].any():
                return False
            entries, new, is_kept = (part[entries >= 0] for part in (entries, new, is_kept))
        if type(storage) is SparseStorage and not is_kept.all():
            draft = Draft(self.pattern, values := values.copy(), np.ones(len(values), bool), _without_removed)
            DraftStorage.take_over(storage, draft)
        values[entries] = new
        if isinstance(storage, DraftStorage):
            storage.draft.is_kept[entries] = is_kept
            storage.replacements += 1
        else:
            self.tensor._count_write()
        storage.writes_beyond_torch += 1
        return True
