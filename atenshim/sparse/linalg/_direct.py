"""Factors that serve many solves."""

from __future__ import annotations

from atenshim._core.tensor import Tensor
from atenshim._primitives.linear_operator import solve
from atenshim.sparse.linalg._arguments import checked_columns, checked_matrix, shaped_like


class Factorization:
    """The LU factors of a matrix, which `factorized` returns. Call it with a vector or columns to solve for them."""

    def __init__(self, A: Tensor) -> None:
        matrix = checked_matrix("factorized", A)
        self._inverse = matrix.factorized("factorized")
        # A copy, so that later writes to A reach neither a solve nor its gradient.
        self._matrix = matrix._replace(values=matrix.values.clone())

    def __call__(self, b: Tensor, *, adjoint: bool = False) -> Tensor:
        """The x with A @ x = b or, with `adjoint`, A.mH @ x = b."""
        columns = checked_columns("factorized", "b", b, self._matrix)
        if adjoint:
            return shaped_like(b, solve(self._matrix, self._inverse, columns.conj(), transposed=True).conj())
        return shaped_like(b, solve(self._matrix, self._inverse, columns))


def factorized(A: Tensor) -> Factorization:
    """A function that solves A @ x = b, on factors that are computed once. A singular matrix raises LinAlgError.

    Absent cells count as zeros. Solutions are strided, and their gradients reach b and the stored entries of A.

    >>> solve = torch.sparse.linalg.factorized(torch.tensor([[2.0, 1], [0, 4]]).to_sparse_csr())
    >>> solve(torch.tensor([3.0, 4])).tolist()
    [1.0, 1.0]
    """
    return Factorization(A)
