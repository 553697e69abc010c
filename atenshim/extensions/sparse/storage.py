"""The entries of a SparseTensor, in row order, with the index tensors that follow from them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import atenshim
from atenshim import Tensor
from atenshim._kernels import ordering
from atenshim._kernels.arrays import Array
from atenshim.c10 import Device, ScalarType
from atenshim.extensions._indices import ascending, boundaries, extent, groups, indices, long_tensor, plain, vector
from atenshim.extensions.scatter import segment_coo

_CACHES = ("rowcount", "colptr", "colcount", "csr2csc", "csc2csr")


def get_layout(layout: str | None = None) -> str:
    """The order in which values are given: "coo" and "csr" are by row, and "csc" is by column."""
    if layout not in (None, "coo", "csr", "csc"):
        raise ValueError(f"layout must be coo, csr or csc, but is {layout!r}")
    return layout or "coo"


def ind2ptr(ind: Tensor, M: int) -> Tensor:
    """The pointers of `M` rows, from each entry's row."""
    return long_tensor(ordering.compress_rows(ascending("row", indices("row", ind, M)), M))


def ptr2ind(ptr: Tensor, E: int) -> Tensor:
    """The rows of `E` entries, from the rows' pointers."""
    return long_tensor(groups("rowptr", ptr, E))


def _index(name: str, index: Tensor | None, length: int) -> Tensor | None:
    if index is None:
        return None
    if len(vector(name, index)) != length:
        raise ValueError(f"{name} must have {length} entries, but has {len(index)}")
    return plain(index).long().contiguous()


class SparseStorage:
    """Sorted by row, then by column. An entry may repeat, and a storage with no values stands for ones.

    `is_sorted` skips the sort, and `trust_data` puts the checks of the indices off until they are used.
    The attributes have torch_sparse's names, so that what it pickled loads.
    """

    def __init__(
        self,
        row: Tensor | None = None,
        rowptr: Tensor | None = None,
        col: Tensor | None = None,
        value: Tensor | None = None,
        sparse_sizes: tuple[int | None, int | None] | None = None,
        rowcount: Tensor | None = None,
        colptr: Tensor | None = None,
        colcount: Tensor | None = None,
        csr2csc: Tensor | None = None,
        csc2csr: Tensor | None = None,
        is_sorted: bool = False,
        trust_data: bool = False,
    ) -> None:
        if col is None or (by_row := row if rowptr is None else rowptr) is None:
            raise ValueError("a sparse storage needs col, and one of row and rowptr")
        rows, columns = (None, None) if sparse_sizes is None else sparse_sizes
        rows = int(rows) if rows is not None else extent(by_row) if rowptr is None else len(rowptr) - 1
        columns, nnz = extent(col) if columns is None else int(columns), len(vector("col", col))
        if min(rows, columns) < 0:
            raise ValueError(f"sparse_sizes must not be negative, but is {(rows, columns)}")
        self._sparse_sizes, self._col = (rows, columns), plain(col).long().contiguous()
        self._row, self._rowptr = _index("row", row, nnz), _index("rowptr", rowptr, rows + 1)
        self._rowcount, self._colcount = _index("rowcount", rowcount, rows), _index("colcount", colcount, columns)
        self._colptr = _index("colptr", colptr, columns + 1)
        self._csr2csc, self._csc2csr = _index("csr2csc", csr2csc, nnz), _index("csc2csr", csc2csr, nnz)
        self._value: Tensor | None = None
        self.set_value_(value)
        if not trust_data:
            indices("col", col, columns)
            if row is not None:
                indices("row", row, rows)
            if rowptr is not None:
                boundaries("rowptr", rowptr, nnz)
        if not is_sorted and not ordering.is_increasing(keys := self._keys(), strictly=False):
            order = long_tensor(ordering.sort_keys(keys, rows * columns)[1])
            self._row, self._col, self._value = self.row()[order], self._col[order], self._values_at(order)
            self._csr2csc = self._csc2csr = None

    def _keys(self) -> Array:
        """Each entry's cell, counted row by row."""
        rows, columns = self._sparse_sizes
        if rows * columns >= 2**63:
            raise OverflowError(f"a SparseTensor of size {self._sparse_sizes} has too many cells to number in int64")
        return np.asarray(self.row()._array * columns + self._col._array)

    def _values_at(self, positions: Tensor) -> Tensor | None:
        return None if self._value is None else self._value.index_select(0, positions)

    def _tensors(self) -> Iterator[tuple[str, Tensor]]:
        return ((name, member) for name, member in vars(self).items() if isinstance(member, Tensor))

    def _mapped(self, convert: Callable[[Tensor], Tensor]) -> SparseStorage:
        result = self.copy()
        vars(result).update({name: convert(tensor) for name, tensor in self._tensors()})
        return result

    @classmethod
    def empty(cls) -> SparseStorage:
        """A storage of size (0, 0)."""
        none = long_tensor(np.empty(0))
        return cls(row=none, col=none)

    def row(self) -> Tensor:
        """Each entry's row."""
        if self._row is None:
            self._row = ptr2ind(self.rowptr(), len(self._col))
        return self._row

    def rowptr(self) -> Tensor:
        """Where each row's entries start, and where the last row's end."""
        if self._rowptr is None:
            self._rowptr = ind2ptr(self.row(), self._sparse_sizes[0])
        return self._rowptr

    def col(self) -> Tensor:
        """Each entry's column."""
        return self._col

    def value(self) -> Tensor | None:
        """Each entry's value, if there are values."""
        return self._value

    def rowcount(self) -> Tensor:
        """The number of entries in each row."""
        if self._rowcount is None:
            self._rowcount = self.rowptr().diff()
        return self._rowcount

    def colcount(self) -> Tensor:
        """The number of entries in each column."""
        if self._colcount is None:
            columns = self._sparse_sizes[1]
            self._colcount = long_tensor(np.bincount(indices("col", self._col, columns), minlength=columns))
        return self._colcount

    def colptr(self) -> Tensor:
        """`rowptr` for the entries in column order."""
        if self._colptr is None:
            self._colptr = atenshim.cat([self._col.new_zeros(1), self.colcount().cumsum(0)])
        return self._colptr

    def csr2csc(self) -> Tensor:
        """The entries' positions, in column order."""
        if self._csr2csc is None:
            columns = self._sparse_sizes[1]
            self._csr2csc = long_tensor(ordering.sort_keys(indices("col", self._col, columns), columns)[1])
        return self._csr2csc

    def csc2csr(self) -> Tensor:
        """The inverse of `csr2csc`."""
        if self._csc2csr is None:
            order = self.csr2csc()
            self._csc2csr = order.new_empty(len(order)).scatter_(0, order, atenshim.arange(len(order)))
        return self._csc2csr

    def has_row(self) -> bool:
        """Whether `row` is at hand."""
        return self._row is not None

    def has_rowptr(self) -> bool:
        """Whether `rowptr` is at hand."""
        return self._rowptr is not None

    def has_value(self) -> bool:
        """Whether there are values."""
        return self._value is not None

    def has_rowcount(self) -> bool:
        """Whether `rowcount` is cached."""
        return self._rowcount is not None

    def has_colptr(self) -> bool:
        """Whether `colptr` is cached."""
        return self._colptr is not None

    def has_colcount(self) -> bool:
        """Whether `colcount` is cached."""
        return self._colcount is not None

    def has_csr2csc(self) -> bool:
        """Whether `csr2csc` is cached."""
        return self._csr2csc is not None

    def has_csc2csr(self) -> bool:
        """Whether `csc2csr` is cached."""
        return self._csc2csr is not None

    def cached_keys(self) -> list[str]:
        """The names of the cached index tensors."""
        return [name for name in _CACHES if getattr(self, f"_{name}") is not None]

    def num_cached_keys(self) -> int:
        """How many index tensors are cached."""
        return len(self.cached_keys())

    def fill_cache_(self) -> SparseStorage:
        """Compute every index tensor now."""
        for name in ("row", "rowptr", *_CACHES):
            getattr(self, name)()
        return self

    def clear_cache_(self) -> SparseStorage:
        """Forget the cached index tensors."""
        vars(self).update({f"_{name}": None for name in _CACHES})
        return self

    def set_value_(self, value: Tensor | None, layout: str | None = None) -> SparseStorage:
        """Replace the values by ones given in the order of `layout`."""
        if value is not None and value.shape[:1] != self._col.shape:
            raise ValueError(f"value has size {list(value.shape)}, for {len(self._col)} entries")
        self._value = value[self.csc2csr()] if get_layout(layout) == "csc" and value is not None else value
        return self

    def set_value(self, value: Tensor | None, layout: str | None = None) -> SparseStorage:
        """A storage of the same entries with other values."""
        return self.copy().set_value_(value, layout)

    def sparse_sizes(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self._sparse_sizes

    def sparse_size(self, dim: int) -> int:
        """The number of rows or of columns."""
        return self._sparse_sizes[dim]

    def sparse_resize(self, sparse_sizes: tuple[int, int]) -> SparseStorage:
        """The same entries in a matrix of another size, which must hold them."""
        return SparseStorage(self.row(), None, self._col, self._value, sparse_sizes, is_sorted=True)

    def sparse_reshape(self, num_rows: int, num_cols: int) -> SparseStorage:
        """The same cells in row-major order, cut into other rows. One of the sizes may be -1."""
        rows, columns = np.broadcast_to(False, self._sparse_sizes).reshape(num_rows, num_cols).shape
        row, col = map(long_tensor, np.divmod(self._keys(), columns or 1))
        return SparseStorage(row, None, col, self._value, (rows, columns), is_sorted=True, trust_data=True)

    def is_coalesced(self) -> bool:
        """Whether the entries are in order and none repeats."""
        return ordering.is_increasing(self._keys())

    def coalesce(self, reduce: str = "add") -> SparseStorage:
        """With the values of repeated entries reduced to one."""
        if self.is_coalesced():
            return self
        ordered = SparseStorage(self.row(), None, self._col, self._value, self._sparse_sizes)
        cells, cell_of = np.unique(ordered._keys(), return_inverse=True)
        row, col = map(long_tensor, np.divmod(cells, self._sparse_sizes[1]))
        value = ordered._value
        if value is not None:
            value = segment_coo(value, long_tensor(cell_of), None, len(cells), reduce)
        return SparseStorage(row, None, col, value, self._sparse_sizes, is_sorted=True, trust_data=True)

    def copy(self) -> SparseStorage:
        """A storage that shares these tensors."""
        return copy.copy(self)

    def clone(self) -> SparseStorage:
        """A storage with copies of these tensors."""
        return self._mapped(Tensor.clone)

    def type(self, dtype: ScalarType, non_blocking: bool = False) -> SparseStorage:
        """With values of `dtype`, if there are values."""
        value = self._value
        if value is None or value.dtype == dtype:
            return self
        return self.set_value(value.to(dtype, non_blocking=non_blocking))

    def type_as(self, tensor: Tensor, non_blocking: bool = False) -> SparseStorage:
        """With values of the tensor's dtype."""
        return self.type(tensor.dtype, non_blocking)

    def to_device(self, device: Device | str | int, non_blocking: bool = False) -> SparseStorage:
        """With every tensor on `device`."""
        return self._mapped(lambda tensor: tensor.to(device, non_blocking=non_blocking))

    def device_as(self, tensor: Tensor, non_blocking: bool = False) -> SparseStorage:
        """With every tensor on the given one's device."""
        return self.to_device(tensor.device, non_blocking)

    def cuda(self, *args: Any, **kwargs: Any) -> SparseStorage:
        """`Tensor.cuda` on every tensor."""
        return self._mapped(lambda tensor: tensor.cuda(*args, **kwargs))

    def pin_memory(self) -> SparseStorage:
        """`Tensor.pin_memory` on every tensor."""
        return self._mapped(Tensor.pin_memory)

    def is_pinned(self) -> bool:
        """Whether every tensor is pinned."""
        return all(tensor.is_pinned() for _, tensor in self._tensors())

    def share_memory_(self) -> SparseStorage:
        """Move every tensor to shared memory."""
        for _, tensor in self._tensors():
            tensor.share_memory_()
        return self

    def is_shared(self) -> bool:
        """Whether every tensor is in shared memory."""
        return all(tensor.is_shared() for _, tensor in self._tensors())
