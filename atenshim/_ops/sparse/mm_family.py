"""torch's other spellings of a sparse product, which differ in the layouts of their results and gradients."""

from __future__ import annotations

from atenshim._core.registry import function, op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Number
from atenshim._ops.linalg.matmul import add_product
from atenshim._ops.sparse.matmul import masked_matmul
from atenshim._ops.sparse.mm_reduce import reduced_product
from atenshim._pattern.matching import lines
from atenshim._pattern.pattern import Coo
from atenshim._primitives.checks import check_product, require_dims
from atenshim._primitives.entries import Entries, entries, storage_of
from atenshim._primitives.products import matrix_entries, spmm


@function(overloads="default reduce")
def _sparse_mm(sparse: Tensor, dense: Tensor, reduce: str | None = None) -> Tensor:
    """A matrix product in which a sparse operand's gradient is sparse, on its own entries.

    Absent cells count as zeros. The result is sparse if both operands are, and otherwise strided. `reduce` combines
    each row's terms by "sum", "mean", "amax" or "amin", over the stored entries alone. An empty row then gives zeros.

    >>> a = torch.tensor([[1.0, 2], [0, 0]]).to_sparse_csr().requires_grad_()
    >>> x = torch.tensor([[-1.0], [-3]])
    >>> torch.sparse.mm(a, x, "amax").tolist()
    [[-1.0], [0.0]]
    >>> torch.sparse.mm(a, x).sum().backward()
    >>> a.grad.to_dense().tolist()
    [[-1.0, -3.0], [0.0, 0.0]]
    """
    if reduce is not None:
        return reduced_product(sparse, dense, reduce)[0]
    require_dims("sparse.mm", mat1=(sparse, 2), mat2=(dense, 2))  # like mm, it leaves batches to bmm and matmul
    return masked_matmul(sparse, dense) if sparse._sparse or dense._sparse else sparse.mm(dense)


@function
def _sparse_addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * sparse.mm(mat1, mat2)`.

    Absent cells count as zeros. The result is sparse if all three operands are, and otherwise strided.
    A sparse factor's gradient is sparse, on its own entries.

    >>> a = torch.eye(2).to_sparse()
    >>> torch.sparse.addmm(torch.ones(2, 1), a, torch.tensor([[1.0], [2]]), alpha=10).tolist()
    [[11.0], [21.0]]
    """
    return add_product(input, _sparse_mm(mat1, mat2), beta, alpha)


@function
def _sparse_sparse_matmul(input: Tensor, other: Tensor) -> Tensor:
    """The sparse product of two sparse matrices. Each one's gradient covers its own entries."""
    require_dims("_sparse_sparse_matmul", input=(input, 2), other=(other, 2))
    storage_of(input), storage_of(other)
    return masked_matmul(input, other)


@function(aliases="hsmm")
def hspmm(mat1: Tensor, mat2: Tensor) -> Tensor:
    """A sparse matrix times a strided one, as a COO tensor whose entries are whole rows.

    Where `mat1` has an empty row, the result's row is absent. The gradient of `mat1` covers its own entries.

    >>> product = torch.hspmm(torch.tensor([[0.0, 0], [2, 0]]).to_sparse(), torch.ones(2, 3))
    >>> product._indices().tolist(), product._values().tolist()
    ([[1]], [[2.0, 2.0, 2.0]])
    """
    require_dims("hspmm", mat1=(mat1, 2), mat2=(mat2, 2))
    check_product(mat1, mat2)
    pattern, values = matrix_entries(mat1)
    rows, segments = lines(pattern, (0,))
    compact = Coo((rows.count, pattern.shape[1]), (segments.of_entry, pattern.coords[1]), pattern.count)
    return Entries(rows, spmm(compact, False, values, mat2)).with_coalesced_flag(rows.count == 0).tensor()


@op
def smm(input: Tensor, mat2: Tensor) -> Tensor:
    """A sparse matrix times a strided one, as a COO matrix.

    Where `input` has an empty row, the result's row is absent. The gradient of `input` covers its own entries.

    >>> torch.smm(torch.tensor([[0.0, 0], [2, 0]]).to_sparse(), torch.ones(2, 2))._indices().tolist()
    [[1, 1], [0, 1]]
    """
    stored = entries(hspmm(input, mat2)).scalars()
    return stored.with_coalesced_flag(stored.pattern.count == 0).tensor()


@op(aliases="saddmm")
def sspaddmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * smm(mat1, mat2)` for sparse `input` and `mat1`, as a COO matrix.

    A cell is absent if both terms lack it. The gradient of `mat1` covers its own entries.

    >>> a = torch.tensor([[0.0, 0], [2, 0]]).to_sparse()
    >>> torch.sspaddmm(a, a, torch.ones(2, 2)).to_dense().tolist()
    [[0.0, 0.0], [4.0, 2.0]]
    """
    storage_of(input)
    total = add_product(input, smm(mat1, mat2), beta, alpha)
    return entries(total).with_coalesced_flag(False).tensor()
