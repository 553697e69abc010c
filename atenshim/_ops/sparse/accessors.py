"""A sparse tensor's parts."""

from __future__ import annotations

from atenshim._core.registry import method
from atenshim._core.tensor import Tensor, wrap
from atenshim._pattern.validation import require_canonical
from atenshim._primitives.entries import exposed_values, storage_of
from atenshim._primitives.meta import components
from atenshim.c10 import Layout

_BY_ROW, _BY_COLUMN = (Layout.SparseCsr, Layout.SparseBsr), (Layout.SparseCsc, Layout.SparseBsc)


def require_layout(name: str, input: Tensor, *layouts: Layout) -> None:
    if input.layout not in layouts:
        kind = NotImplementedError if name.startswith("_") else RuntimeError
        raise kind(f"{name} expected layout {' or '.join(map(str, layouts))} but got {input.layout}")


def _require_coalesced(name: str, input: Tensor) -> None:
    if input.is_sparse and not input.is_meta and not is_coalesced(input):
        raise RuntimeError(f"{name}() needs a coalesced tensor, and this one is uncoalesced; call coalesce() first")


@method
def _indices(input: Tensor) -> Tensor:
    """`indices` of any COO tensor, coalesced or not, so a cell may be listed more than once.

    >>> torch.sparse_coo_tensor([[1, 1]], [2, 3])._indices().tolist()
    [[1, 1]]
    """
    require_layout("_indices", input, Layout.Sparse)
    return components(input)[0]


@method
def _values(input: Tensor) -> Tensor:
    """`values` of any COO tensor, coalesced or not. No gradient flows back through it.

    >>> torch.sparse_coo_tensor([[1, 1]], [2.0, 3.0], requires_grad=True)._values()
    tensor([2., 3.])
    """
    require_layout("_values", input, Layout.Sparse)
    if input._sparse is None:
        return components(input)[-1]
    return wrap(input._sparse.reachable_values())._share_version(input._shared_version())


@method
def indices(input: Tensor) -> Tensor:
    """The coordinates of a coalesced COO tensor's entries, with a row for each sparse dim.

    Absent cells are not listed. The result is a strided int64 tensor on the same memory, and has no gradient.

    >>> torch.tensor([[0, 2], [3, 0]]).to_sparse().indices().tolist()
    [[0, 1], [1, 0]]
    """
    require_layout("indices", input, Layout.Sparse)
    _require_coalesced("indices", input)
    return components(input)[0]


@method
def values(input: Tensor) -> Tensor:
    """The stored values of a compressed or a coalesced COO tensor, in the order of its indices.

    Absent cells are not listed, and stored zeros are. The result is strided and shares the tensor's memory.
    Gradients flow back through it to the stored entries.

    >>> a = torch.tensor([[0, 2], [3, 0]]).to_sparse_csr()
    >>> a.values()[0] = 9
    >>> a.to_dense().tolist()
    [[0, 9], [3, 0]]
    """
    require_layout("values", input, Layout.Sparse, *_BY_ROW, *_BY_COLUMN)
    _require_coalesced("values", input)
    return components(input)[-1] if input.is_meta else exposed_values(input)._hold(storage_of(input).reachable_values())


@method
def crow_indices(input: Tensor) -> Tensor:
    """Where each row's entries start in a CSR or BSR tensor's values, followed by their total count.

    The result is a strided integer tensor on the same memory, and has no gradient.

    >>> torch.tensor([[0, 0, 5], [6, 7, 0]]).to_sparse_csr().crow_indices().tolist()
    [0, 1, 3]
    """
    require_layout("crow_indices", input, *_BY_ROW)
    return components(input)[0]


@method
def col_indices(input: Tensor) -> Tensor:
    """The column of each stored entry of a CSR tensor, or of each block of a BSR tensor.

    The result is a strided integer tensor on the same memory, and has no gradient.

    >>> torch.tensor([[0, 0, 5], [6, 7, 0]]).to_sparse_csr().col_indices().tolist()
    [2, 0, 1]
    """
    require_layout("col_indices", input, *_BY_ROW)
    return components(input)[1]


@method
def ccol_indices(input: Tensor) -> Tensor:
    """Where each column's entries start in a CSC or BSC tensor's values, followed by their total count.

    The result is a strided integer tensor on the same memory, and has no gradient.

    >>> torch.tensor([[0, 0, 5], [6, 7, 0]]).to_sparse_csc().ccol_indices().tolist()
    [0, 1, 2, 3]
    """
    require_layout("ccol_indices", input, *_BY_COLUMN)
    return components(input)[0]


@method
def row_indices(input: Tensor) -> Tensor:
    """The row of each stored entry of a CSC tensor, or of each block of a BSC tensor.

    The result is a strided integer tensor on the same memory, and has no gradient.

    >>> torch.tensor([[0, 0, 5], [6, 7, 0]]).to_sparse_csc().row_indices().tolist()
    [1, 1, 0]
    """
    require_layout("row_indices", input, *_BY_COLUMN)
    return components(input)[1]


@method
def _nnz(input: Tensor) -> int:
    """How many entries are stored, counting zeros and repeats. A block is one, and a batch counts one matrix's.

    >>> torch.sparse_coo_tensor([[1, 1, 2]], [2, 3, 0])._nnz()
    3
    """
    require_layout("_nnz", input, Layout.Sparse, *_BY_ROW, *_BY_COLUMN)
    return components(input)[-2].size(-1) if input._sparse is None else input._sparse.nnz


@method
def sparse_dim(input: Tensor) -> int:
    """How many dims the indices address: 2 in a compressed layout, and 0 in a strided tensor.

    >>> torch.ones(2, 3, 4).to_sparse(1).sparse_dim()
    1
    """
    if input.is_sparse:
        return input.ndim - dense_dim(input)
    return 2 if input.layout.is_compressed else 0


@method
def dense_dim(input: Tensor) -> int:
    """How many trailing dims each entry holds in full. For a strided tensor, that is all of them.

    >>> torch.ones(2, 3, 4).to_sparse(1).dense_dim()
    2
    """
    if input._sparse is not None:
        return input.ndim - input._sparse.indexed_dim
    if input.layout is Layout.Strided:
        return input.ndim
    index = components(input)[0]
    return input.ndim - (len(index) if input.is_sparse else index.ndim + 1)


@method
def _dimI(input: Tensor) -> int:
    """The older spelling of `sparse_dim`."""
    require_layout("_dimI", input, Layout.Sparse)
    return sparse_dim(input)


@method
def _dimV(input: Tensor) -> int:
    """The older spelling of `dense_dim`."""
    require_layout("_dimV", input, Layout.Sparse)
    return dense_dim(input)


@method
def is_coalesced(input: Tensor) -> bool:
    """Whether a COO tensor is marked as having sorted, distinct indices.

    >>> a = torch.sparse_coo_tensor([[1, 0]], [2, 3])
    >>> a.is_coalesced(), a.coalesce().is_coalesced()
    (False, True)
    """
    require_layout("is_coalesced", input, Layout.Sparse)
    return storage_of(input).pattern.coalesced


@method
def _coalesced_(input: Tensor, coalesced: bool) -> Tensor:
    """Mark a COO tensor as coalesced or not. A false claim that it is coalesced is refused."""
    require_layout("_coalesced_", input, Layout.Sparse)
    storage = storage_of(input)
    pattern = storage.pattern
    if coalesced:
        require_canonical(pattern)
    storage.relabel(pattern.as_coo(coalesced))
    return input
