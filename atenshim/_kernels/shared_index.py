"""One private copy for each long index, however often and from wherever it is given.

Graph code gathers and scatters by the same edge list in every layer and at every step, often rebuilt on the way. With
one copy for equal contents, it is stored once and sorted once.
"""

from __future__ import annotations

import weakref

import numpy as np

from atenshim._kernels.arrays import Array, index_type
from atenshim._kernels.cells import Cells
from atenshim._kernels.copying import copy_into
from atenshim._kernels.csr import Csr
from atenshim._kernels.lazy import lazy
from atenshim._kernels.ordering import are_equal, group_by_row
from atenshim._kernels.tuning import KEPT_INDICES


class SharedIndex:
    """Positions among `rows` rows. Nobody writes to it."""

    def __init__(self, index: Array, rows: int) -> None:
        self.array, self.rows = np.empty(len(index), index_type(rows)), rows
        copy_into(self.array, index)
        self._matrices: weakref.WeakKeyDictionary[SharedIndex, Csr] = weakref.WeakKeyDictionary()

    def matrix_with(self, columns: SharedIndex) -> Csr:
        """The structure with an entry at (self[k], columns[k]) for each k. Within a row they keep their order."""
        if (matrix := self._matrices.get(columns)) is None:
            grouped = group_by_row(self.array, columns.array, self.rows)
            matrix = self._matrices[columns] = Csr((self.rows, columns.rows), *grouped)
        return matrix

    @lazy
    def counts(self) -> Array:
        return np.bincount(self.array, minlength=self.rows)


_alive: weakref.WeakValueDictionary[object, SharedIndex] = weakref.WeakValueDictionary()
# The latest copies outlive the step that made them, for as long as the memory that they were read from.
_kept: dict[SharedIndex, weakref.ref[Array]] = {}


def _keep(shared: SharedIndex, source: Array) -> None:
    while isinstance(source.base, np.ndarray):
        source = source.base
    _kept[shared] = weakref.ref(source, lambda _: _kept.pop(shared, None))
    for oldest in list(_kept)[:-KEPT_INDICES]:
        _kept.pop(oldest, None)


def shared_index(index: Array, rows: int) -> SharedIndex:
    """For a 1-D index that is known to be in range."""
    key = (rows, len(index), *index[:: 1 + len(index) // 16].tolist())
    shared = _alive.get(key)
    if shared is None or not are_equal(index, shared.array):
        shared = _alive[key] = SharedIndex(index, rows)
        _keep(shared, index)
    return shared


class SharedRows(Cells):
    """Whole rows, named by a shared index."""

    __slots__ = ("index",)

    def __init__(self, cells: Cells) -> None:
        self.index = shared_index(cells.coordinates[0], cells.shape[0])
        super().__init__(cells.shape, (0,), (self.index.array,))

    def owned(self) -> Cells:
        return self

    def counts(self) -> Array:
        return self.index.counts.reshape(-1, *[1] * (len(self.shape) - 1))
