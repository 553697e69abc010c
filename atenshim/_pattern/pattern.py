"""Where a sparse tensor's entries are.

A Pattern is immutable, valid and shared between tensors. What is derived from it is cached on it, and never
refers back to it, so it is freed without the cycle collector.

Whatever the layout, a pattern is a list of `count` entries over its indexed (batch and sparse) dims. A tensor's
values, with `value_shape` flattened, have one row per entry; hybrid dims are those rows' shape.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from math import prod
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from atenshim._kernels.arrays import Array, index_type
from atenshim._kernels.csr import Csr
from atenshim._kernels.lazy import lazy
from atenshim._kernels.ordering import (
    are_equal,
    compress_rows,
    expand_pointers,
    group_by_row,
    is_increasing,
    number_runs,
    rises_within_rows,
    runs,
    sort_keys,
)
from atenshim._kernels.rows import take_rows
from atenshim._kernels.segments import Segments
from atenshim._kernels.tuning import SCIPY_FROM, fits_pointers
from atenshim._pattern.keys import ravel, unravel
from atenshim.c10 import Layout, ScalarType

Derived = TypeVar("Derived")
Item = TypeVar("Item")
Sibling = TypeVar("Sibling", bound="Pattern")


class Rearrangement(NamedTuple):
    """How values reach a new pattern: take the rows `source`, then sum row k into entry `target[k]`.

    None stands for the identity.
    """

    pattern: Pattern
    source: Array | None = None
    target: Array | None = None


class Pattern(ABC):
    layout: Layout
    shape: tuple[int, ...]
    count: int
    value_shape: tuple[int, ...]
    nnz: int  # as torch counts: blocks, in one batch
    batch_dim = 0
    block: tuple[int, ...] = ()
    index_dtype = ScalarType.Long
    coalesced = False  # torch's flag for COO. True promises `is_canonical`; False promises nothing.
    _flipped = False  # `_matrices` belongs to the transpose

    @property
    @abstractmethod
    def coords(self) -> tuple[Array, ...]:
        """One array per indexed dim."""

    @property
    @abstractmethod
    def is_canonical(self) -> bool:
        """Whether the entries are distinct and in the layout's own order."""

    @abstractmethod
    def index_arrays(self) -> tuple[Array, ...]:
        """New arrays, as the layout's constructor takes them."""

    @abstractmethod
    def has_indices(self, arrays: Sequence[Array]) -> bool:
        """Whether `arrays` equal `index_arrays()`."""

    @lazy
    def keys(self) -> Array:
        return ravel(self.coords, self.shape, self.count)

    @property
    def is_row_major(self) -> bool:
        """Whether `keys` strictly increase."""
        return self.layout in (Layout.Sparse, Layout.SparseCsr) and self.is_canonical

    def coalescing(self) -> Rearrangement:
        """The way to coalesced COO."""
        return Rearrangement(self) if self.coalesced else self._coalescing

    @lazy
    def _coalescing(self) -> Rearrangement:
        if self.is_row_major:
            return Rearrangement(self.as_coo(coalesced=True))
        if self.count >= SCIPY_FROM and fits_pointers(prod(self.shape), self.count):  # as in an embedding's gradient
            cells = Segments(self.keys, prod(self.shape))
            if cells.count < self.count:
                return Rearrangement(Coo.from_keys(self.shape, cells.filled, coalesced=True), None, cells.of_entry)
        if len(self.shape) == 2 and self.count >= SCIPY_FROM and fits_pointers(max(self.shape), self.count):
            return self._coalescing_by_counting()
        ordered, order = sort_keys(self.keys, prod(self.shape))
        distinct, run = runs(ordered)
        return Rearrangement(Coo.from_keys(self.shape, distinct, coalesced=True), order, run)

    def _coalescing_by_counting(self) -> Rearrangement:
        """A stable sort by column, then one by row."""
        by_row = self.matrix(transposed=True).transposed()
        pointers, rows, columns, order = by_row.pointers, by_row.rows, by_row.columns, by_row.order
        is_first = np.ones(self.count + 1, bool)
        np.not_equal(columns[1:], columns[:-1], out=is_first[1:-1])
        is_first[pointers] = True
        firsts, run = number_runs(is_first[:-1])
        if firsts is not None:
            rows, columns = take_rows(rows, firsts), take_rows(columns, firsts)
        return Rearrangement(Coo(self.shape, (rows, columns), len(rows), coalesced=True), order, run)

    @property
    def has_duplicates(self) -> bool:
        return not self.is_canonical and self.coalescing().target is not None

    def derived(self, compute: Callable[..., Derived], *args: Hashable) -> Derived:
        """compute(self, *args), kept for the pattern's life. The result must not refer to the pattern."""
        key = (compute, *args)
        if (result := self._derived.get(key)) is None:
            result = self._derived[key] = compute(self, *args)
        return cast(Derived, result)

    @lazy
    def _derived(self) -> dict[Hashable, object]:
        return {}

    def matrix(self, transposed: bool = False) -> Csr:
        """The last two dims as one CSR structure, with the batches along its diagonal."""
        if (matrix := self._matrices.get(transposed != self._flipped)) is None:
            matrix = self._grouped(-1, -2) if transposed else self._grouped(-2, -1)
            self._matrices[transposed != self._flipped] = matrix
        return matrix

    @lazy
    def _matrices(self) -> dict[bool, Csr]:
        return {}

    def _sharing_matrices(self, sibling: Sibling, flipped: bool = False) -> Sibling:
        """`sibling` lists the same entries in the same order, so `A.t() @ x` in a loop sorts once."""
        sibling.__dict__.update(_matrices=self._matrices, _asked=self._asked, _flipped=self._flipped != flipped)
        return sibling

    def is_first_grouping(self, transposed: bool) -> bool:
        """True once, if `matrix(transposed)` would have to sort, which a single product does not repay."""
        if (transposed != self._flipped) in self._matrices or (transposed != self._flipped) in self._asked:
            return False
        self._asked.add(transposed != self._flipped)
        compressed = self.as_csr_or_csc()
        if compressed is not None:
            return compressed.layout.by_column != transposed
        is_coo_matrix = self.layout is Layout.Sparse and len(self.shape) == 2
        return is_coo_matrix and not is_increasing(self.coords[transposed][:64], strictly=False)

    @lazy
    def _asked(self) -> set[bool]:
        return set()

    def ungrouped(self, transposed: bool, values: Array) -> Any:
        """A SciPy array with the entries in their own order, where `is_first_grouping(transposed)`."""
        if self.layout.is_compressed:
            return self.matrix(not transposed).scipy(values).T
        from scipy.sparse import coo_array

        way = -1 if transposed else 1
        return coo_array((values, self.coords[::way]), self.shape[::way])

    def as_csr_or_csc(self) -> Compressed | None:
        """This pattern, if it is a single CSR or CSC matrix."""
        return None

    @abstractmethod
    def transposed(self) -> Pattern:
        """With the last two dims swapped, and the entries in their order. Blocks of values must be transposed."""

    def as_coo(self, coalesced: bool = False) -> Coo:
        """The same entries in the same order, under a flag that the caller vouches for."""
        return self._sharing_matrices(Coo(self.shape, self.coords, self.count, coalesced))

    def _grouped(self, major: int, minor: int) -> Csr:
        batch, coords = self.shape[:-2], self.coords
        rows, columns = (
            ravel((*coords[:-2], coords[dim]), (*batch, self.shape[dim]), self.count) for dim in (major, minor)
        )
        shape = (prod(batch) * self.shape[major], prod(batch) * self.shape[minor])
        if major == -2 and self.coalesced:
            return Csr(shape, compress_rows(rows, shape[0]), columns)
        return Csr(shape, *group_by_row(rows, columns, shape[0]))


class Coo(Pattern):
    layout = Layout.Sparse

    def __init__(self, shape: Sequence[int], coords: Sequence[Array], count: int, coalesced: bool = False) -> None:
        self.shape, self.count, self.nnz, self.value_shape = tuple(shape), count, count, (count,)
        self.coalesced = coalesced
        self._coords = tuple(
            [np.ascontiguousarray(coord, index_type(size)) for coord, size in zip(coords, shape, strict=True)]
        )

    @classmethod
    def from_keys(cls, shape: Sequence[int], keys: Array, coalesced: bool = False) -> Coo:
        pattern, count = cls.__new__(cls), len(keys)
        pattern.shape, pattern.count, pattern.nnz, pattern.value_shape = tuple(shape), count, count, (count,)
        pattern.coalesced, pattern.keys = coalesced, keys
        return pattern

    @lazy
    def _coords(self) -> tuple[Array, ...]:
        """For a pattern made from keys, whose coordinates are often never asked for."""
        return tuple(map(np.ascontiguousarray, unravel(self.keys, self.shape)))

    @property
    def coords(self) -> tuple[Array, ...]:
        return self._coords

    @property
    def is_canonical(self) -> bool:
        return self.coalesced or self._is_sorted

    @lazy
    def _is_sorted(self) -> bool:
        return (not self.shape or is_increasing(self.coords[0][:64], strictly=False)) and is_increasing(self.keys)

    def as_coo(self, coalesced: bool = False) -> Coo:
        if coalesced == self.coalesced:
            return self
        result = super().as_coo(coalesced)
        result.__dict__.update(_is_sorted=True, _derived=self._derived)  # one of the two flags says that it is sorted
        return result

    def transposed(self) -> Coo:
        result = Coo(_swap_last(self.shape), _swap_last(self.coords), self.count)
        return self._sharing_matrices(result, flipped=True)

    def index_arrays(self) -> tuple[Array, ...]:
        return (np.array(self.coords, np.int64).reshape(len(self.shape), self.count),)

    def has_indices(self, arrays: Sequence[Array]) -> bool:
        return all(map(are_equal, self.coords, arrays[0]))


class Compressed(Pattern):
    """CSR, CSC, BSR and BSC.

    `pointers` and `indices` are flat: the lines (rows, or columns) of all batches follow each other.
    """

    def __init__(
        self,
        layout: Layout,
        shape: Sequence[int],
        pointers: Array,
        indices: Array,
        block: tuple[int, ...] = (),
        index_dtype: ScalarType = ScalarType.Long,
        canonical: bool | None = None,
    ) -> None:
        self.layout, self.shape, self.block, self.index_dtype = layout, tuple(shape), block, index_dtype
        self.batch_dim, batch = len(shape) - 2, self.shape[:-2]
        self.lines, self.span = grid(layout, shape, block)
        self.pointers = np.ascontiguousarray(pointers, index_type(len(indices)))
        self.indices = np.ascontiguousarray(indices, index_type(self.span))
        self.nnz = len(indices) // max(prod(batch), 1)
        self.value_shape = (*batch, self.nnz, *block)
        self.count = len(indices) * prod(block)
        self.known_canonical = canonical

    @property
    def coords(self) -> tuple[Array, ...]:
        return self._coords

    @lazy
    def _coords(self) -> tuple[Array, ...]:
        *batch, lines = unravel(expand_pointers(self.pointers), (*self.shape[:-2], self.lines))
        rows, columns = (self.indices, lines) if self.layout.by_column else (lines, self.indices)
        if not self.block:
            return (*batch, rows, columns)
        inner = np.indices(self.block, index_type(max(self.shape))).reshape(2, -1)
        rows, columns = (
            (outer.astype(inner.dtype)[:, None] * size + offsets).reshape(-1)
            for outer, size, offsets in zip((rows, columns), self.block, inner, strict=True)
        )
        return (*(coord.repeat(prod(self.block)) for coord in batch), rows, columns)

    @property
    def is_canonical(self) -> bool:
        if self.known_canonical is None:
            self.known_canonical = rises_within_rows(self.pointers, self.indices)
        return self.known_canonical

    def as_csr_or_csc(self) -> Compressed | None:
        return None if self.block or self.batch_dim else self

    def with_lines(self, pointers: Array, indices: Array, span: int, canonical: bool | None) -> Compressed:
        """Another single matrix of this layout and index dtype."""
        shape = (len(pointers) - 1, span)[:: -1 if self.layout.by_column else 1]
        return Compressed(self.layout, shape, pointers, indices, (), self.index_dtype, canonical)

    def _grouped(self, major: int, minor: int) -> Csr:
        if self.as_csr_or_csc() is None:
            return super()._grouped(major, minor)
        own = Csr((self.lines, self.span), self.pointers, self.indices)
        return own if self.layout.by_column == (major == -1) else own.transposed()

    def _torch_arrays(self) -> tuple[Array, Array]:
        if not self.batch_dim:
            return self.pointers, self.indices
        batch = self.shape[:-2]
        pointers = self.pointers[np.arange(prod(batch))[:, None] * self.lines + np.arange(self.lines + 1)]
        return (pointers - pointers[:, :1]).reshape(*batch, self.lines + 1), self.indices.reshape(*batch, self.nnz)

    def index_arrays(self) -> tuple[Array, ...]:
        return tuple(array.astype(self.index_dtype.numpy) for array in self._torch_arrays())

    def has_indices(self, arrays: Sequence[Array]) -> bool:
        return all(map(are_equal, self._torch_arrays(), arrays))

    def with_index_dtype(self, index_dtype: ScalarType) -> Compressed:
        if index_dtype is self.index_dtype:
            return self
        return self._sharing_matrices(self._relabelled(self.layout, self.shape, self.block, index_dtype))

    def transposed(self) -> Compressed:
        """The same arrays read the other way: CSR becomes CSC."""
        result = self._relabelled(_TRANSPOSED[self.layout], _swap_last(self.shape), self.block[::-1], self.index_dtype)
        return result if self.block else self._sharing_matrices(result, flipped=True)

    def _relabelled(
        self, layout: Layout, shape: Sequence[int], block: tuple[int, ...], dtype: ScalarType
    ) -> Compressed:
        return Compressed(layout, shape, self.pointers, self.indices, block, dtype, self.known_canonical)


def _swap_last(items: tuple[Item, ...]) -> tuple[Item, ...]:
    return (*items[:-2], items[-1], items[-2])


_TRANSPOSED = {
    Layout.SparseCsr: Layout.SparseCsc,
    Layout.SparseCsc: Layout.SparseCsr,
    Layout.SparseBsr: Layout.SparseBsc,
    Layout.SparseBsc: Layout.SparseBsr,
}


def grid(layout: Layout, shape: Sequence[int], block: tuple[int, ...]) -> tuple[int, int]:
    """The number of compressed lines in one batch, and their length, in blocks."""
    rows, columns = (shape[-2] // block[0], shape[-1] // block[1]) if block else shape[-2:]
    return (columns, rows) if layout.by_column else (rows, columns)


def empty_pattern(
    layout: Layout, shape: Sequence[int], block: tuple[int, ...] = (), index_dtype: ScalarType = ScalarType.Long
) -> Pattern:
    nothing = np.empty(0, np.int32)
    if layout is Layout.Sparse:
        return Coo(shape, [nothing] * len(shape), 0, coalesced=True)
    pointers = np.zeros(prod(shape[:-2]) * grid(layout, shape, block)[0] + 1, np.int32)
    return Compressed(layout, shape, pointers, nothing, block, index_dtype, canonical=True)
