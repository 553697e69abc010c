"""Reading and writing the cells that index arrays name. Callers guarantee that every coordinate is in range."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np

from atenshim._kernels.arrays import Array, index_type
from atenshim._kernels.copying import contiguous_1d, copy_into
from atenshim._kernels.rows import combine_rows_into, take_rows, upcast_halves
from atenshim._kernels.tuning import UNTOUCHED_PER_TOUCHED

_WHOLE = slice(None)


class Cells:
    """Cells of an array of `shape`: a coordinate array for each of `dims`, and all of every other dim.

    The coordinates broadcast together. In `picked_shape` their dims stand in for `dims` where those are adjacent,
    and otherwise come first. A 0-dim array passes for one of shape (1,).
    """

    __slots__ = ("coordinates", "dims", "index_shape", "picked_shape", "place", "shape")

    def __init__(self, shape: tuple[int, ...], dims: tuple[int, ...], coordinates: Sequence[Array]) -> None:
        self.shape, self.dims, self.coordinates = shape, dims, coordinates
        self.index_shape: tuple[int, ...] = coordinates[0].shape if len(dims) == 1 else np.broadcast(*coordinates).shape
        first, last = dims[0], dims[-1]
        if last - first == len(dims) - 1:
            self.place, self.picked_shape = first, shape[:first] + self.index_shape + shape[last + 1 :]
        else:
            self.place = 0
            self.picked_shape = self.index_shape + tuple(size for dim, size in enumerate(shape) if dim not in dims)

    def owned(self) -> Cells:
        """The same cells, safe from later writes to the caller's index arrays."""
        copies = [
            np.empty(array.shape, index_type(self.shape[dim]))
            for dim, array in zip(self.dims, self.coordinates, strict=True)
        ]
        for copy, coordinate in zip(copies, self.coordinates, strict=True):
            copy_into(copy, coordinate)
        return Cells(self.shape, self.dims, copies)

    def _key(self) -> tuple[slice | Array, ...]:
        by_dim = dict(zip(self.dims, self.coordinates, strict=True))
        return tuple([by_dim.get(dim, _WHOLE) for dim in range(self.dims[-1] + 1)])

    def _row_numbers(self) -> Array:
        """Each cell's position among the indexed dims, taken as one."""
        rows = self.coordinates[0]
        for dim, coordinate in zip(self.dims[1:], self.coordinates[1:], strict=True):
            rows = rows.astype(np.int64, copy=False) * self.shape[dim] + coordinate
        return contiguous_1d(rows)

    def read(self, array: Array) -> Array:
        array = array if array.ndim else array.reshape(1)
        if self.dims == (0,):
            index = self.coordinates[0]
            if index.ndim == 1:
                return take_rows(array, index)
            return take_rows(array, index.reshape(-1)).reshape(self.picked_shape)
        if len(self.dims) == 1 and array.flags.c_contiguous:
            return array.take(self.coordinates[0], axis=self.dims[0])
        return np.asarray(array[self._key()], order="C")

    def write(self, array: Array, values: Array) -> None:
        array = array if array.ndim else array.reshape(1)
        if not values.ndim and prod(self.picked_shape) > 2 * array.size:  # mostly repeats: write each cell once
            np.copyto(array, values, where=self.counts() > 0)
        else:
            array[self._key()] = values

    def counts(self) -> Array:
        """How often each cell is named, in a shape that broadcasts to `shape`."""
        kept = [size if dim in self.dims else 1 for dim, size in enumerate(self.shape)]
        return np.bincount(self._row_numbers(), minlength=prod(kept)).reshape(kept)

    def combine(self, ufunc: np.ufunc, array: Array, values: Array) -> None:
        """cell = ufunc(cell, value) for each value in turn. Neither coordinates nor values may overlap `array`."""
        if 0 in self.picked_shape:
            return
        indexed, rows = len(self.dims), self._row_numbers()
        target = array if array.ndim else array.reshape(1)
        if values.shape != self.picked_shape:
            values = np.broadcast_to(values, self.picked_shape)
        if self.dims[-1] >= indexed:
            target = np.moveaxis(target, self.dims, range(indexed))
            rank = len(self.index_shape)
            values = np.moveaxis(values, range(self.place, self.place + rank), range(rank))
        leading, row_shape = target.shape[:indexed], target.shape[indexed:]
        values = upcast_halves(values).reshape(-1, *row_shape)
        if target.flags.c_contiguous and target.dtype == values.dtype:
            combine_rows_into(ufunc, target.reshape(-1, *row_shape), rows, values)
            return
        # The kernels need contiguous, wide rows: copy out all of them, or only the few that are touched.
        touched: tuple[slice | Array, ...] = (_WHOLE,)
        if len(rows) * UNTOUCHED_PER_TOUCHED < prod(leading):
            distinct, rows = np.unique(rows, return_inverse=True)
            touched = np.unravel_index(distinct, leading)
        scratch = np.ascontiguousarray(upcast_halves(target[touched]))
        combine_rows_into(ufunc, scratch.reshape(-1, *row_shape), rows, values)
        target[touched] = scratch
