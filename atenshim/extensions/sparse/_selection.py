"""Taking rows, columns and entries of a SparseTensor."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

import atenshim
from atenshim import Tensor
from atenshim._core.arguments import wrap_dim
from atenshim._primitives.index_checks import in_range
from atenshim.extensions._graph import Graph
from atenshim.extensions._indices import long_tensor, pointers_of, vector
from atenshim.extensions.sparse.storage import SparseStorage, get_layout

if TYPE_CHECKING:
    from atenshim.extensions.sparse.tensor import SparseTensor


def t(src: SparseTensor) -> SparseTensor:
    """The transpose."""
    old = src.storage
    order, (rows, columns) = old.csr2csc(), old.sparse_sizes()
    entries = old.col()[order], old._colptr, old.row()[order], old._values_at(order), (columns, rows)
    caches = old._colcount, old._rowptr, old._rowcount, old._csc2csr, order
    return src.from_storage(SparseStorage(*entries, *caches, is_sorted=True, trust_data=True))


def _dense_values(src: SparseTensor) -> Tensor:
    value = src.storage.value()
    assert value is not None  # without values there are only the two sparse dims
    return value


def narrow(src: SparseTensor, dim: int, start: int, length: int) -> SparseTensor:
    """`length` rows, columns or slices of the values, from `start` on."""
    dim, start, length = wrap_dim(dim, src.dim()), operator.index(start), operator.index(length)
    size, (rows, columns) = src.size(dim), src.sparse_sizes()
    start += size if start < 0 else 0
    if not 0 <= start <= start + length <= size:
        raise IndexError(f"{length} slices from {start} on do not fit dim {dim}, which has size {size}")
    if dim > 1:
        return src.set_value(_dense_values(src).narrow(dim - 1, start, length))
    if dim == 0:
        rowptr, col, value = src.csr()
        rowptr = rowptr[start : start + length + 1]
        span = slice(int(rowptr[0]), int(rowptr[-1]))
        value = None if value is None else value[span]
        return type(src)(None, rowptr - span.start, col[span], value, (length, columns), True, True)
    row, col, _ = src.coo()
    kept = ((col >= start) & (col < start + length)).nonzero().view(-1)
    return type(src)(row[kept], None, col[kept] - start, src.storage._values_at(kept), (rows, length), True, True)


def __narrow_diag__(src: SparseTensor, start: tuple[int, int], length: tuple[int, int]) -> SparseTensor:
    """One of the blocks that `cat` laid along the diagonal."""
    return narrow(narrow(src, 0, start[0], length[0]), 1, start[1], length[1])


def select(src: SparseTensor, dim: int, idx: int) -> SparseTensor:
    """One row, column or slice of the values. The dim stays, with size 1."""
    return narrow(src, dim, idx, 1)


def index_select(src: SparseTensor, dim: int, idx: Tensor) -> SparseTensor:
    """The rows, columns or slices of the values that `idx` names."""
    dim, storage = wrap_dim(dim, src.dim()), src.storage
    if dim > 1:
        return src.set_value(_dense_values(src).index_select(dim - 1, idx))
    lines = in_range(vector("idx", idx), src.size(dim), dim, wraps=True)
    if dim == 0:
        picks = Graph(storage.rowptr(), storage.col()).spans(lines).all()
        taken, rowptr = long_tensor(picks.edges), long_tensor(pointers_of(picks.counts))
        sizes = len(lines), src.size(1)
        return type(src)(None, rowptr, storage.col()[taken], storage._values_at(taken), sizes, True, True)
    picks = Graph(storage.colptr(), storage.csr2csc()).spans(lines).all()
    taken, sizes = storage.csr2csc()[long_tensor(picks.edges)], (src.size(0), len(lines))
    return type(src)(storage.row()[taken], None, long_tensor(picks.owners()), storage._values_at(taken), sizes)


def _marked(mask: Tensor, size: int) -> Tensor:
    if mask.shape != (size,) or mask.dtype not in (atenshim.bool, atenshim.uint8):
        raise IndexError(f"the mask must be a bool tensor of size [{size}], but is {mask.dtype} {list(mask.shape)}")
    return long_tensor(np.flatnonzero(mask._array))


def masked_select(src: SparseTensor, dim: int, mask: Tensor) -> SparseTensor:
    """The rows, columns or slices of the values that `mask` marks."""
    return index_select(src, dim, _marked(mask, src.size(dim)))


def index_select_nnz(src: SparseTensor, idx: Tensor, layout: str | None = None) -> SparseTensor:
    """The entries at the positions `idx`, counted in the order of `layout`."""
    if get_layout(layout) == "csc":
        idx = src.storage.csr2csc()[idx]
    row, col, value = src.coo()
    return type(src)(row[idx], None, col[idx], None if value is None else value[idx], src.sparse_sizes())


def masked_select_nnz(src: SparseTensor, mask: Tensor, layout: str | None = None) -> SparseTensor:
    """The entries that `mask` marks, in the order of `layout`."""
    return index_select_nnz(src, _marked(mask, src.nnz()), layout)


def permute(src: SparseTensor, perm: Tensor) -> SparseTensor:
    """A square matrix with both its rows and its columns in the order `perm`."""
    if not src.is_quadratic():
        raise ValueError(f"only a square matrix can be permuted, but the size is {src.sparse_sizes()}")
    return index_select(index_select(src, 0, perm), 1, perm)


def reverse_cuthill_mckee(src: SparseTensor, is_symmetric: bool | None = None) -> tuple[SparseTensor, Tensor]:
    """The matrix, made symmetric and permuted to a small bandwidth, and that permutation."""
    from scipy.sparse import csgraph

    if not (src.is_symmetric() if is_symmetric is None else is_symmetric):
        src = src.to_symmetric()
    perm = long_tensor(csgraph.reverse_cuthill_mckee(src.set_value(None).to_scipy("csr"), symmetric_mode=True))
    return permute(src, perm), perm


def subscript(src: SparseTensor, index: Any) -> SparseTensor:
    """`src[index]`. Each key works on its own dim, so two index tensors give a submatrix."""
    keys = list(index) if isinstance(index, tuple) else [index]
    if ellipses := [place for place, key in enumerate(keys) if key is ...]:
        keys[ellipses[0] : ellipses[0] + 1] = [slice(None)] * (src.dim() - len(keys) + 1)
    if len(keys) > src.dim() or len(ellipses) > 1:
        raise IndexError(f"too many indices for a SparseTensor of {src.dim()} dims")
    for dim, key in enumerate(keys):
        if isinstance(key, slice):
            span = range(src.size(dim))[key]
            if span.step != 1:
                src = index_select(src, dim, long_tensor(np.array(span)))
            elif len(span) < src.size(dim):
                src = narrow(src, dim, span.start, len(span))
        elif (chosen := atenshim.as_tensor(key)).dtype == atenshim.bool:
            src = masked_select(src, dim, chosen)
        else:
            src = index_select(src, dim, chosen) if chosen.dim() else select(src, dim, key)
    return src
