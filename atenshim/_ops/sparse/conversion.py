"""Between layouts, and copies of sparse tensors."""

from __future__ import annotations

from math import prod

import numpy as np

from atenshim._core.arguments import int_tuple
from atenshim._core.derivative import DERIVATIVES, Derivative, is_recorded
from atenshim._core.grad_mode import call_recording
from atenshim._core.registry import attach, method, sparse_kernel
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim._ops.creation.casting import _to_copy, clone, converted
from atenshim._ops.sparse.accessors import require_layout
from atenshim._ops.sparse.constructors import check_blocksize
from atenshim._pattern.conversion import canonical, convert
from atenshim._pattern.pattern import Coo
from atenshim._primitives.densifying import densify
from atenshim._primitives.entries import (
    Entries,
    assemble,
    entries,
    owned,
    storage_of,
    values_at,
)
from atenshim._primitives.full_gradients import with_full_gradient
from atenshim._primitives.rows import take_rows
from atenshim.c10 import Layout, MemoryFormat, ScalarType

_COPY = DERIVATIVES[_to_copy]


def cells_at_mask(input: Tensor, mask: Tensor) -> Tensor:
    """The cells of `input` at the mask's entries, once each, in the mask's layout."""
    pattern = canonical(storage_of(mask).pattern).pattern
    return assemble(pattern, values_at(input, pattern))


@method(aliases="_to_dense")
def to_dense(input: Tensor, dtype: ScalarType | None = None, *, masked_grad: bool | None = True) -> Tensor:
    """The tensor in the strided layout, with zeros in the absent cells and repeated entries added up.

    A sparse input's gradient is sparse, on its own entries. With `masked_grad=False` it covers absent cells too.

    >>> a = torch.sparse_coo_tensor([[1]], [5.0], (3,), requires_grad=True)
    >>> a.to_dense().tolist()
    [0.0, 5.0, 0.0]
    >>> a.to_dense().sum().backward()
    >>> a.grad.to_dense().tolist()
    [0.0, 1.0, 0.0]
    """
    if input.layout is Layout.Strided:
        return input if dtype is None else input.to(dtype)
    if masked_grad is False:
        result = with_full_gradient(_COPY, lambda x: densify(entries(x)), input)
    else:
        result = densify(entries(input))
    return result if dtype is None else result.to(dtype)


@method(aliases="_coalesce")
def coalesce(input: Tensor) -> Tensor:
    """A COO tensor with the same cells, whose indices are sorted and whose repeated entries are added up.

    Absent cells stay absent, and a sum of zero stays stored. Each repeat gets its cell's whole gradient.
    A tensor that is coalesced already is returned itself.

    >>> a = torch.sparse_coo_tensor([[2, 0, 2]], [1, 5, -1]).coalesce()
    >>> a.indices().tolist(), a.values().tolist()
    ([[0, 2]], [5, 0])
    """
    require_layout("coalesce", input, Layout.Sparse)
    if storage_of(input).pattern.coalesced:
        return input
    return with_full_gradient(_COPY, lambda x: owned(entries(x).coalesced(), x).tensor(), input)


def nonzero_entries(input: Tensor, indexed_dim: int) -> Entries:
    """A strided tensor as coalesced COO."""
    shape, dense_shape = input._shape[:indexed_dim], input._shape[indexed_dim:]
    rows = input.reshape(prod(shape), *dense_shape)
    present = rows._array != 0
    keys = np.flatnonzero(present.any(axis=tuple(range(1, present.ndim))) if dense_shape else present)
    return Entries(Coo.from_keys(shape, keys, coalesced=True), take_rows(rows, keys))


def as_entries(input: Tensor, indexed_dim: int) -> Entries:
    """An operand of any layout as entries. A strided one's zeros are kept if they need their gradient."""
    if input._sparse is not None:
        return entries(input).with_indexed_dims(indexed_dim)
    if is_recorded((input,)):
        return Entries(Coo((), (), 1, coalesced=True), input.unsqueeze(0)).with_indexed_dims(indexed_dim)
    return nonzero_entries(input, indexed_dim)


def _convert(input: Tensor, layout: Layout, block: tuple[int, ...], indexed_dim: int) -> Tensor:
    stored = as_entries(input, indexed_dim)
    pattern = stored.pattern
    if len(pattern.shape) > indexed_dim:
        raise RuntimeError(
            f"to_sparse(): cannot turn sparse dims into dense ones, from {len(pattern.shape)} to {indexed_dim}"
        )
    if layout is Layout.Sparse and not (
        pattern.is_row_major or pattern.block
    ):  # as in torch, the entries keep their order
        return owned(Entries(pattern.as_coo(pattern.count < 2), stored.values), input).tensor()
    result = stored.moved(convert(pattern, layout, block, pattern.index_dtype))
    return (owned(result, input) if input.is_sparse and not pattern.coalesced else result).tensor()  # as torch shares


@method(aliases="_to_sparse", overloads="default sparse_dim")
def to_sparse(
    input: Tensor,
    sparse_dim: int | None = None,
    *,
    layout: Layout | None = None,
    blocksize: Shape | int | None = None,
    dense_dim: int | None = None,
) -> Tensor:
    """The same cells in a sparse `layout`, which is COO by default.

    A strided input's zeros become absent cells, and a sparse input's stored zeros stay. `sparse_dim` or `dense_dim`
    says how many dims are indexed or held in full, and BSR and BSC need a `blocksize`. The gradient passes back
    whole, so a strided input gets one at its zeros too if the ops that follow give one there.

    >>> a = torch.tensor([[1, 0], [0, 0]])
    >>> a.to_sparse().values().tolist(), a.to_sparse(1).values().tolist()
    ([1], [[1, 0]])
    """
    layout = (layout or Layout.Sparse).require_storage()
    if layout is Layout.Strided:
        if (sparse_dim, blocksize, dense_dim) != (None, None, None):
            raise RuntimeError("to_sparse(): the strided layout takes no sparse_dim, blocksize or dense_dim")
        return input.to_dense()
    storage, ndim = input._sparse, input.ndim
    if sparse_dim is not None:
        if dense_dim is not None or layout is not Layout.Sparse:
            raise TypeError("to_sparse(): sparse_dim cannot be combined with layout or dense_dim")
        if not min(ndim, 1) <= sparse_dim <= ndim:
            raise RuntimeError(f"to_sparse(): sparse_dim must be in [{min(ndim, 1)}, {ndim}], but is {sparse_dim}")
        dense_dim = ndim - sparse_dim
    elif dense_dim is None:
        dense_dim = 0 if storage is None else max(min(input.dense_dim(), ndim - 2 * layout.is_compressed), 0)
    indexed_dim = ndim - dense_dim
    if not 2 * layout.is_compressed <= indexed_dim <= ndim:
        raise RuntimeError(f"to_sparse(): {layout} cannot hold size {list(input.shape)} with dense_dim {dense_dim}")
    block = (blocksize,) * 2 if isinstance(blocksize, int) else int_tuple((), blocksize or ())
    if layout.is_blocked and not block and storage is not None:
        block = storage.block
    if bool(block) != layout.is_blocked:
        raise RuntimeError(f"to_sparse(): {layout} {'needs a' if layout.is_blocked else 'takes no'} blocksize")
    check_blocksize(input._shape[:indexed_dim], block)
    if storage is not None:
        if (storage.layout, storage.block, storage.indexed_dim) == (layout, block, indexed_dim):
            return input
        return with_full_gradient(_CONVERT_BACK, _convert, input, layout, block, indexed_dim)
    result = call_recording(False, _convert, input, layout, block, indexed_dim)
    if is_recorded((input,)):  # the zeros that were left out have gradients too
        _TO_SPARSE.attach((input,), result)
    return result


@attach
def _in_layout_of(self: Tensor, model: Tensor) -> Tensor:
    """In the layout of `model`, a tensor of the same size, and with its blocks and hybrid dims if that can be."""
    if (storage := model._sparse) is None:
        return to_dense(self)
    if self._sparse is None:
        self = as_entries(self, storage.indexed_dim).tensor()
    dense_dim = min(self.dense_dim(), model.dense_dim())
    block = storage.block if dense_dim == model.dense_dim() else (1, 1) * bool(storage.block)
    return to_sparse(self, layout=storage.layout, blocksize=block or None, dense_dim=dense_dim)


_CONVERT_BACK = Derivative("ToSparseBackward1", ["input"], {"input": lambda g, input: _in_layout_of(g, input)})
_TO_SPARSE = Derivative("ToSparseBackward0", ["input"], {"input": lambda g: to_dense(g)})


@method
def to_sparse_coo(input: Tensor) -> Tensor:
    """The same cells as a COO tensor, which lists each entry's coordinates. Zeros and gradients are as in `to_sparse`.

    >>> torch.tensor([[0, 2], [3, 0]]).to_sparse_csr().to_sparse_coo().indices().tolist()
    [[0, 1], [1, 0]]
    """
    return to_sparse(input)


@method(aliases="_to_sparse_csr")
def to_sparse_csr(input: Tensor, dense_dim: int | None = None) -> Tensor:
    """The same cells as a CSR tensor, which stores them row by row. Zeros and gradients are as in `to_sparse`.

    >>> a = torch.tensor([[0, 2], [3, 4]]).to_sparse_csr()
    >>> a.crow_indices().tolist(), a.col_indices().tolist(), a.values().tolist()
    ([0, 1, 3], [1, 0, 1], [2, 3, 4])
    """
    if dense_dim is None and not input._tracked and input.is_sparse and storage_of(input).indexed_dim == 2:
        return _convert(input, Layout.SparseCsr, (), 2)  # the usual call, which has nothing to check
    return to_sparse(input, layout=Layout.SparseCsr, dense_dim=dense_dim)


@method(aliases="_to_sparse_csc")
def to_sparse_csc(input: Tensor, dense_dim: int | None = None) -> Tensor:
    """The same cells as a CSC tensor, which stores them column by column. Zeros and gradients are as in `to_sparse`.

    >>> a = torch.tensor([[0, 2], [3, 4]]).to_sparse_csc()
    >>> a.ccol_indices().tolist(), a.row_indices().tolist(), a.values().tolist()
    ([0, 1, 3], [1, 0, 1], [3, 2, 4])
    """
    return to_sparse(input, layout=Layout.SparseCsc, dense_dim=dense_dim)


@method(aliases="_to_sparse_bsr")
def to_sparse_bsr(input: Tensor, blocksize: Shape | int, dense_dim: int | None = None) -> Tensor:
    """The same cells as a BSR tensor, which stores blocks of `blocksize` row by row.

    A block with any entry is stored whole, zeros included, and the others are absent. Gradients are as in `to_sparse`.

    >>> torch.tensor([[0, 0, 1, 0], [0, 0, 0, 2]]).to_sparse_bsr((2, 2)).values().tolist()
    [[[1, 0], [0, 2]]]
    """
    return to_sparse(input, layout=Layout.SparseBsr, blocksize=blocksize, dense_dim=dense_dim)


@method(aliases="_to_sparse_bsc")
def to_sparse_bsc(input: Tensor, blocksize: Shape | int, dense_dim: int | None = None) -> Tensor:
    """The same cells as a BSC tensor, which stores blocks of `blocksize` column by column.

    A block with any entry is stored whole, zeros included, and the others are absent. Gradients are as in `to_sparse`.

    >>> torch.tensor([[0, 0, 1, 0], [0, 0, 0, 2]]).to_sparse_bsc((2, 2)).ccol_indices().tolist()
    [0, 0, 1]
    """
    return to_sparse(input, layout=Layout.SparseBsc, blocksize=blocksize, dense_dim=dense_dim)


def _copy(input: Tensor, dtype: ScalarType) -> Tensor:
    stored = entries(input)
    if dtype is not input.dtype and not (dtype.is_inexact and input.dtype.is_inexact):
        stored = stored.distinct().like(stored.pattern)  # rounding and overflow must act on a cell's sum
    return assemble(stored.pattern, converted(stored.values, dtype=dtype, memory_format=MemoryFormat.Contiguous))


@attach
def _sparse_copy(input: Tensor, dtype: ScalarType, memory_format: MemoryFormat | None) -> Tensor:
    if memory_format not in (None, MemoryFormat.Preserve):
        raise RuntimeError(f"unsupported memory format option {memory_format} for {input.layout}")
    return with_full_gradient(_COPY, _copy, input, dtype)


@sparse_kernel(clone)
def _clone(input: Tensor, *, memory_format: MemoryFormat | None = None) -> Tensor:
    return _sparse_copy(input, input.dtype, memory_format)
