"""The functions that take a matrix as a [2, nnz] index, values and its sizes."""

from __future__ import annotations

from typing import Any

import atenshim
from atenshim import Tensor
from atenshim.c10 import Device, ScalarType
from atenshim.extensions.sparse.tensor import SparseTensor

EdgeList = tuple[Tensor, Tensor | None]


def _edge_list(matrix: SparseTensor) -> EdgeList:
    row, col, value = matrix.coo()
    return atenshim.stack([row, col]), value


def coalesce(index: Tensor, value: Tensor | None, m: int, n: int, op: str = "add") -> EdgeList:
    """Sort the entries by row, and reduce the values of repeated ones by `op`."""
    return _edge_list(SparseTensor.from_edge_index(index, value, (m, n)).coalesce(op))


def transpose(index: Tensor, value: Tensor | None, m: int, n: int, coalesced: bool = True) -> EdgeList:
    """The transpose of an m by n matrix, coalesced unless that is turned off."""
    return coalesce(index.flip(0), value, n, m) if coalesced else (index.flip(0), value)


def eye(m: int, dtype: ScalarType | None = None, device: Device | str | None = None) -> EdgeList:
    """The m by m identity."""
    return _edge_list(SparseTensor.eye(m, dtype=dtype, device=device))


def spmm(index: Tensor, value: Tensor, m: int, n: int, matrix: Tensor) -> Tensor:
    """An m by n sparse matrix times a strided one. A vector counts as one column."""
    dtype = atenshim.result_type(value, matrix)
    return to_torch_sparse(index, value.to(dtype), m, n) @ (matrix if matrix.dim() > 1 else matrix[:, None]).to(dtype)


def spspmm(
    indexA: Tensor,
    valueA: Tensor | None,
    indexB: Tensor,
    valueB: Tensor | None,
    m: int,
    k: int,
    n: int,
    coalesced: bool = False,  # noqa: ARG001 - the operands are always put in order
) -> EdgeList:
    """An m by k sparse matrix times a k by n one."""
    left, right = (
        SparseTensor.from_edge_index(indexA, valueA, (m, k)),
        SparseTensor.from_edge_index(indexB, valueB, (k, n)),
    )
    return _edge_list(left @ right)


def spadd(indexA: Tensor, valueA: Tensor, indexB: Tensor, valueB: Tensor, m: int, n: int) -> EdgeList:
    """The sum of two m by n sparse matrices."""
    return coalesce(atenshim.cat([indexA, indexB], 1), atenshim.cat([valueA, valueB]), m, n)


def to_torch_sparse(index: Tensor, value: Tensor, m: int, n: int) -> Tensor:
    """As a COO tensor."""
    return atenshim.sparse_coo_tensor(index, value, (m, n, *value.shape[1:]))


def from_torch_sparse(A: Tensor) -> EdgeList:
    """The indices and values of a coalesced COO tensor."""
    return A.indices(), A.values()


def to_scipy(index: Tensor, value: Tensor, m: int, n: int) -> Any:
    """As SciPy's `coo_matrix`."""
    from scipy.sparse import coo_matrix

    return coo_matrix((value.detach().numpy(), tuple(index.numpy())), (m, n), copy=True)


def from_scipy(A: Any) -> EdgeList:
    """The indices and values of a SciPy sparse matrix."""
    A = A.tocoo()
    return atenshim.stack([atenshim.tensor(A.row), atenshim.tensor(A.col)]).long(), atenshim.tensor(A.data)
