"""The one matrix form that kernels work on."""

from __future__ import annotations

from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array, index_type
from atenshim._kernels.lazy import lazy
from atenshim._kernels.ordering import expand_pointers, group_by_row, never_falls
from atenshim._kernels.rows import put_rows, take_rows
from atenshim._kernels.stand_ins import loops_for
from atenshim._kernels.tuning import SCIPY_FROM


class Csr:
    """Entries grouped by row. Columns are in range, but may be unsorted and may repeat.

    `order` says which of the owner's entries sits at each position, and is None when that is the identity.
    """

    def __init__(self, shape: tuple[int, int], pointers: Array, columns: Array, order: Array | None = None) -> None:
        self.shape, self.pointers, self.columns, self.order = shape, pointers, columns, order

    @lazy
    def rows(self) -> Array:
        return expand_pointers(self.pointers)

    @lazy
    def lengths(self) -> Array:
        return self.pointers[1:] - self.pointers[:-1]

    def arrange(self, values: Array) -> Array:
        """The owner's values in this form's order."""
        return values if self.order is None else take_rows(values, self.order)

    def restore(self, arranged: Array) -> Array:
        """The inverse of `arrange`."""
        if self.order is None:
            return arranged
        put_rows(values := np.empty(arranged.shape, arranged.dtype), self.order, arranged)
        return values

    def transposed(self) -> Csr:
        """A stable sort by column."""
        count, shape = len(self.columns), self.shape[::-1]
        if count < SCIPY_FROM or never_falls(self.columns) or loops_for("ordering.distribute", count):
            return Csr(shape, *group_by_row(self.columns, self.rows, shape[0], self.order))
        by_column = self.scipy(np.arange(count, dtype=index_type(count)) if self.order is None else self.order).tocsc()
        return Csr(shape, by_column.indptr, by_column.indices.astype(index_type(shape[1]), copy=False), by_column.data)

    def part(self, start: int, stop: int) -> tuple[Csr, slice]:
        """Some rows, and where their entries are."""
        own = slice(self.pointers[start], self.pointers[stop])
        return Csr((stop - start, self.shape[1]), self.pointers[start : stop + 1] - own.start, self.columns[own]), own

    @lazy
    def _template(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((np.empty(len(self.columns), bool), self.columns, self.pointers), shape=self.shape)

    def scipy(self, arranged: Array) -> Any:
        """A csr_array for `@`, `+`, `tocsc` and indexing only: other methods may sort the shared arrays in place."""
        matrix = object.__new__(type(self._template))  # a shallow copy, at a twentieth of the constructor's cost
        vars(matrix).update(vars(self._template), data=arranged)
        return matrix
