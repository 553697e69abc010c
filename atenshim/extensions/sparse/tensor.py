"""SparseTensor: a matrix whose entries may have a number, a tensor or no value at all."""

from __future__ import annotations

from functools import partialmethod
from textwrap import indent
from typing import Any

import atenshim
from atenshim import Tensor
from atenshim.c10 import Device, ScalarType
from atenshim.extensions.sparse import _arithmetic, _sampling, _selection, diag
from atenshim.extensions.sparse.matmul import matmul, spmm, spspmm
from atenshim.extensions.sparse.storage import SparseStorage, get_layout

Sizes = tuple[int | None, int | None]
Entries = tuple[Tensor, Tensor, Tensor | None]


class SparseTensor:
    """A sparse matrix on a `SparseStorage`. It is no Tensor: `to_torch_sparse_csr_tensor` gives one on its memory."""

    def __init__(
        self,
        row: Tensor | None = None,
        rowptr: Tensor | None = None,
        col: Tensor | None = None,
        value: Tensor | None = None,
        sparse_sizes: Sizes | None = None,
        is_sorted: bool = False,
        trust_data: bool = False,
    ) -> None:
        self.storage = SparseStorage(row, rowptr, col, value, sparse_sizes, is_sorted=is_sorted, trust_data=trust_data)

    # Making one

    @classmethod
    def from_storage(cls, storage: SparseStorage) -> SparseTensor:
        """A matrix on the tensors of `storage`."""
        result = cls.__new__(cls)
        result.storage = storage.copy()
        return result

    @classmethod
    def from_edge_index(
        cls,
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        sparse_sizes: Sizes | None = None,
        is_sorted: bool = False,
        trust_data: bool = False,
    ) -> SparseTensor:
        """From a tensor of rows above columns."""
        if edge_index.dim() != 2 or len(edge_index) != 2:
            raise ValueError(f"edge_index must have size [2, nnz], but has {list(edge_index.shape)}")
        return cls(edge_index[0], None, edge_index[1], edge_attr, sparse_sizes, is_sorted, trust_data)

    @classmethod
    def from_dense(cls, mat: Tensor, has_value: bool = True) -> SparseTensor:
        """From the cells of a strided tensor's first two dims that hold anything but zeros."""
        row, col = ((mat != 0).flatten(2).any(2) if mat.dim() > 2 else mat).nonzero(as_tuple=True)
        return cls(row, None, col, mat[row, col] if has_value else None, (mat.size(0), mat.size(1)), True, True)

    @classmethod
    def from_torch_sparse_coo_tensor(cls, mat: Tensor, has_value: bool = True) -> SparseTensor:
        """From a COO tensor, which is coalesced first."""
        mat = mat.coalesce()
        return cls.from_edge_index(mat.indices(), mat.values() if has_value else None, (len(mat), mat.size(1)), True)

    @classmethod
    def from_torch_sparse_csr_tensor(cls, mat: Tensor, has_value: bool = True) -> SparseTensor:
        """From a CSR tensor."""
        value = mat.values() if has_value else None
        return cls(None, mat.crow_indices(), mat.col_indices(), value, (mat.size(0), mat.size(1)), True)

    @classmethod
    def from_scipy(cls, mat: Any, has_value: bool = True) -> SparseTensor:
        """From a copy of a SciPy sparse matrix."""
        mat = mat.tocsr().tocoo()
        value = atenshim.tensor(mat.data) if has_value else None
        return cls(atenshim.tensor(mat.row), None, atenshim.tensor(mat.col), value, mat.shape)

    @classmethod
    def eye(
        cls,
        M: int,
        N: int | None = None,
        has_value: bool = True,
        dtype: ScalarType | None = None,
        device: Device | str | None = None,
        fill_cache: bool = False,
    ) -> SparseTensor:
        """Ones on the diagonal of an M by N matrix."""
        N = M if N is None else N
        diagonal = atenshim.arange(min(M, N), device=device)
        value = atenshim.ones(len(diagonal), dtype=dtype, device=device) if has_value else None
        result = cls(diagonal, None, diagonal, value, (M, N), True, True)
        return result.fill_cache_() if fill_cache else result

    # Entries and values

    def coo(self) -> Entries:
        """The entries' rows, columns and values."""
        return self.storage.row(), self.storage.col(), self.storage.value()

    def csr(self) -> Entries:
        """The rows' pointers, and the entries' columns and values."""
        return self.storage.rowptr(), self.storage.col(), self.storage.value()

    def csc(self) -> Entries:
        """The columns' pointers, and the entries' rows and values in column order."""
        order = self.storage.csr2csc()
        return self.storage.colptr(), self.storage.row()[order], self.storage._values_at(order)

    def has_value(self) -> bool:
        """Whether the entries have values. Without them each counts as 1."""
        return self.storage.has_value()

    def _values_or_ones(self, dtype: ScalarType | None = None) -> Tensor:
        value = self.storage.value()
        return atenshim.ones(self.nnz(), dtype=dtype) if value is None else value

    def set_value_(self, value: Tensor | None, layout: str | None = None) -> SparseTensor:
        """Replace the values by ones given in the order of `layout`: "coo", "csr" or "csc"."""
        self.storage.set_value_(value, layout)
        return self

    def set_value(self, value: Tensor | None, layout: str | None = None) -> SparseTensor:
        """The same entries with other values."""
        return self.copy().set_value_(value, layout)

    def fill_value_(self, fill_value: float, dtype: ScalarType | None = None) -> SparseTensor:
        """Give every entry one value."""
        return self.set_value_(atenshim.full((self.nnz(),), fill_value, dtype=dtype))

    def fill_value(self, fill_value: float, dtype: ScalarType | None = None) -> SparseTensor:
        """The same entries, all with one value."""
        return self.copy().fill_value_(fill_value, dtype)

    def is_coalesced(self) -> bool:
        """Whether no entry repeats."""
        return self.storage.is_coalesced()

    def coalesce(self, reduce: str = "sum") -> SparseTensor:
        """With the values of repeated entries reduced to one."""
        return self.from_storage(self.storage.coalesce(reduce))

    def fill_cache_(self) -> SparseTensor:
        """Compute every index tensor of the storage now."""
        self.storage.fill_cache_()
        return self

    def clear_cache_(self) -> SparseTensor:
        """Forget the storage's cached index tensors."""
        self.storage.clear_cache_()
        return self

    # Size and structure

    def sparse_sizes(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self.storage.sparse_sizes()

    def sparse_size(self, dim: int) -> int:
        """The number of rows or of columns."""
        return self.storage.sparse_size(dim)

    def sizes(self) -> list[int]:
        """The numbers of rows and of columns, then the size of a value."""
        value = self.storage.value()
        return [*self.sparse_sizes(), *(() if value is None else value.shape[1:])]

    def size(self, dim: int) -> int:
        """One of `sizes`."""
        return self.sizes()[dim]

    def dim(self) -> int:
        """Two, and the dims of a value."""
        return len(self.sizes())

    def nnz(self) -> int:
        """The number of entries."""
        return self.storage.col().numel()

    def numel(self) -> int:
        """The number of stored numbers."""
        value = self.storage.value()
        return self.nnz() if value is None else value.numel()

    def sparse_resize(self, sparse_sizes: tuple[int, int]) -> SparseTensor:
        """The same entries in a matrix of another size."""
        return self.from_storage(self.storage.sparse_resize(sparse_sizes))

    def sparse_reshape(self, num_rows: int, num_cols: int) -> SparseTensor:
        """The same cells in row-major order, cut into other rows."""
        return self.from_storage(self.storage.sparse_reshape(num_rows, num_cols))

    def density(self) -> float:
        """The entries per cell."""
        return self.nnz() / (self.size(0) * self.size(1) or 1)

    def sparsity(self) -> float:
        """One less the density."""
        return 1 - self.density()

    def avg_row_length(self) -> float:
        """The entries per row."""
        return self.nnz() / self.size(0)

    def avg_col_length(self) -> float:
        """The entries per column."""
        return self.nnz() / self.size(1)

    def _offsets(self) -> Tensor:
        return (self.storage.row() - self.storage.col()).abs()

    def bandwidth(self) -> int:
        """The largest distance of an entry from the diagonal."""
        return int(self._offsets().max())

    def avg_bandwidth(self) -> float:
        """The mean distance of the entries from the diagonal."""
        return float(self._offsets().float().mean())

    def bandwidth_proportion(self, bandwidth: int) -> float:
        """The share of entries that are within `bandwidth` of the diagonal."""
        return int((self._offsets() <= bandwidth).sum()) / self.nnz()

    def is_quadratic(self) -> bool:
        """Whether the matrix is square."""
        return self.size(0) == self.size(1)

    def is_symmetric(self) -> bool:
        """Whether the matrix equals its transpose."""
        return self.is_quadratic() and self == self.t()

    def to_symmetric(self, reduce: str = "sum") -> SparseTensor:
        """The entries of the matrix and of its transpose, reduced where they meet."""
        (row, col, value), size = self.coo(), max(self.sparse_sizes())
        both = atenshim.cat([row, col]), None, atenshim.cat([col, row])
        return type(self)(*both, None if value is None else atenshim.cat([value, value]), (size, size)).coalesce(reduce)

    # Autograd, dtypes and devices

    def requires_grad(self) -> bool:
        """Whether the values require grad."""
        value = self.storage.value()
        return value is not None and value.requires_grad

    def requires_grad_(self, requires_grad: bool = True, dtype: ScalarType | None = None) -> SparseTensor:
        """Set the values' flag. To require grad, a matrix without values gets ones of `dtype`."""
        if requires_grad or self.has_value():
            self.set_value_(self._values_or_ones(dtype).requires_grad_(requires_grad))
        return self

    def detach_(self) -> SparseTensor:
        """Cut the values from their history, in place."""
        return self.set_value_(self._values_or_ones().detach_()) if self.has_value() else self

    def detach(self) -> SparseTensor:
        """With the values cut from their history."""
        return self.from_storage(self.storage._mapped(Tensor.detach))

    def copy(self) -> SparseTensor:
        """A matrix that shares these tensors."""
        return self.from_storage(self.storage)

    def clone(self) -> SparseTensor:
        """A matrix with copies of these tensors."""
        return self.from_storage(self.storage.clone())

    def dtype(self) -> ScalarType:
        """The dtype of the values, or float32 if there are none."""
        value = self.storage.value()
        return ScalarType.Float if value is None else value.dtype

    def is_floating_point(self) -> bool:
        """Whether `dtype` is a floating-point one."""
        return self.dtype().is_floating_point

    def device(self) -> Device:
        """The device of the tensors."""
        return self.storage.col().device

    def is_cuda(self) -> bool:
        """Whether the tensors are on a CUDA device."""
        return self.storage.col().is_cuda

    def to(self, *args: Any, **kwargs: Any) -> SparseTensor:
        """Takes what `Tensor.to` does. A dtype applies to the values alone."""
        model = atenshim.empty(0, dtype=self.dtype()).to(*args, **kwargs)
        return self.type_as(model).device_as(model)

    def type_as(self, tensor: Tensor, non_blocking: bool = False) -> SparseTensor:
        """With values of the tensor's dtype."""
        return self.type(tensor.dtype, non_blocking)

    def to_device(self, device: Device | str | int, non_blocking: bool = False) -> SparseTensor:
        """With every tensor on `device`."""
        return self.from_storage(self.storage.to_device(device, non_blocking))

    def device_as(self, tensor: Tensor, non_blocking: bool = False) -> SparseTensor:
        """With every tensor on the given one's device."""
        return self.to_device(tensor.device, non_blocking)

    def cpu(self) -> SparseTensor:
        """With every tensor on the CPU."""
        return self.to_device("cpu")

    def cuda(self, device: int | str | None = None, non_blocking: bool = False) -> SparseTensor:
        """`Tensor.cuda` on every tensor."""
        return self.from_storage(self.storage.cuda(device, non_blocking))

    def pin_memory(self) -> SparseTensor:
        """`Tensor.pin_memory` on every tensor."""
        return self.from_storage(self.storage.pin_memory())

    def is_pinned(self) -> bool:
        """Whether every tensor is pinned."""
        return self.storage.is_pinned()

    def share_memory_(self) -> SparseTensor:
        """Move every tensor to shared memory."""
        self.storage.share_memory_()
        return self

    def is_shared(self) -> bool:
        """Whether every tensor is in shared memory."""
        return self.storage.is_shared()

    # Conversions. `dtype` is that of the ones which stand in for absent values.

    def to_dense(self, dtype: ScalarType | None = None) -> Tensor:
        """As a strided tensor. Of repeated entries the last counts."""
        value = self._values_or_ones(dtype)
        return value.new_zeros(self.sizes()).index_put_((self.storage.row(), self.storage.col()), value)

    def to_torch_sparse_coo_tensor(self, dtype: ScalarType | None = None) -> Tensor:
        """As a COO tensor."""
        index = atenshim.stack([self.storage.row(), self.storage.col()])
        return atenshim.sparse_coo_tensor(index, self._values_or_ones(dtype), self.sizes())

    def to_torch_sparse_csr_tensor(self, dtype: ScalarType | None = None) -> Tensor:
        """As a CSR tensor on the same memory."""
        rowptr, col, _ = self.csr()
        return atenshim.sparse_csr_tensor(rowptr, col, self._values_or_ones(dtype), self.sizes())

    def to_torch_sparse_csc_tensor(self, dtype: ScalarType | None = None) -> Tensor:
        """As a CSC tensor."""
        colptr, row, value = self.csc()
        return atenshim.sparse_csc_tensor(
            colptr, row, self._values_or_ones(dtype) if value is None else value, self.sizes()
        )

    def to_scipy(self, layout: str | None = None, dtype: ScalarType | None = None) -> Any:
        """As a SciPy matrix in the format `layout`, on memory of its own."""
        from scipy.sparse import csr_matrix

        rowptr, col, _ = self.csr()
        arrays = self._values_or_ones(dtype).detach().numpy(), col._array, rowptr._array
        return csr_matrix(arrays, self.sparse_sizes(), copy=True).asformat(get_layout(layout))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SparseTensor) or (self.sizes(), self.has_value()) != (
            other.sizes(),
            other.has_value(),
        ):
            return False
        pairs = zip(self.csr(), other.csr(), strict=True)
        return all(mine is None or theirs is None or mine.equal(theirs) for mine, theirs in pairs)

    def __repr__(self) -> str:
        parts = zip(("row", "col", "val"), self.coo(), strict=True)
        lines = [f"{name}={indent(repr(part), ' ' * 4).lstrip()}" for name, part in parts if part is not None]
        lines.append(f"size={tuple(self.sizes())}, nnz={self.nnz()}, density={self.density():.2%}")
        opening = f"{type(self).__name__}("
        return opening + indent(",\n".join(lines), " " * len(opening)).lstrip() + ")"

    # The package's functions are methods too.

    t, narrow, __narrow_diag__ = _selection.t, _selection.narrow, _selection.__narrow_diag__
    select, permute, __getitem__ = _selection.select, _selection.permute, _selection.subscript
    index_select, index_select_nnz = _selection.index_select, _selection.index_select_nnz
    masked_select, masked_select_nnz = _selection.masked_select, _selection.masked_select_nnz
    reverse_cuthill_mckee = _selection.reverse_cuthill_mckee
    remove_diag, set_diag, fill_diag, get_diag = diag.remove_diag, diag.set_diag, diag.fill_diag, diag.get_diag
    add = __add__ = __radd__ = _arithmetic.add
    mul = __mul__ = __rmul__ = _arithmetic.mul
    add_ = __iadd__ = _arithmetic.add_
    mul_ = __imul__ = _arithmetic.mul_
    add_nnz, add_nnz_ = _arithmetic.add_nnz, _arithmetic.add_nnz_
    mul_nnz, mul_nnz_ = _arithmetic.mul_nnz, _arithmetic.mul_nnz_
    sum, mean, min, max = _arithmetic.sum, _arithmetic.mean, _arithmetic.min, _arithmetic.max
    matmul = __matmul__ = matmul
    spmm, spspmm = spmm, spspmm
    sample, sample_adj, saint_subgraph = _sampling.sample, _sampling.sample_adj, _sampling.saint_subgraph
    random_walk, partition = _sampling.random_walk, _sampling.partition

    # These come last, since they hide builtins that the annotations above name.

    def type(self, dtype: ScalarType, non_blocking: bool = False) -> SparseTensor:
        """With values of `dtype`, if there are values."""
        return self.from_storage(self.storage.type(dtype, non_blocking))

    bfloat16, half = partialmethod(type, ScalarType.BFloat16), partialmethod(type, ScalarType.Half)
    float, double = partialmethod(type, ScalarType.Float), partialmethod(type, ScalarType.Double)
    byte, char = partialmethod(type, ScalarType.Byte), partialmethod(type, ScalarType.Char)
    short, int = partialmethod(type, ScalarType.Short), partialmethod(type, ScalarType.Int)
    long, bool = partialmethod(type, ScalarType.Long), partialmethod(type, ScalarType.Bool)
