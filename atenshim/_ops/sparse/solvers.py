"""Sparse linear systems. Backward solves with the transpose, on the same factorisation."""

from __future__ import annotations

from math import nan, prod

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.registry import aten, declaration_of, sparse_kernel
from atenshim._core.tensor import Tensor
from atenshim._kernels.solvers import LinAlgError, Singular, factorize_triangular
from atenshim._ops.linalg import solve as dense
from atenshim._ops.sparse.matrices import each_matrix, is_nearly_dense
from atenshim._pattern.pattern import Coo, Pattern, Rearrangement
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.entries import Entries, storage_of
from atenshim._primitives.linear_operator import Operator, singular, solve
from atenshim._primitives.products import matrix_entries, stacked_rows
from atenshim.c10 import ScalarType


def _system(name: str, A: Tensor, B: Tensor, left: bool, triangle: tuple[bool, bool] | None = None) -> Tensor:
    """Solve A @ X = B, or X @ A = B. `triangle` is (upper, unitriangular)."""
    batch, b = dense.check_system(name, A, B, left), dense_result(B if left else B.mT, name)
    if A.ndim == 2 and batch:  # one factorisation serves all the right-hand sides
        rows, width = b._shape[-2:]
        wide = b.movedim(-2, 0).reshape(rows, prod(batch) * width)
        x = _solved(name, matrix_entries(A), wide, not left, triangle).reshape(rows, *batch, width).movedim(0, -2)
    else:
        x = _solved(name, matrix_entries(A, batch), stacked_rows(b, batch), not left, triangle)
        x = x.reshape(*batch, *b._shape[-2:])
    return x if left else x.mT


def _triangle(pattern: Pattern, upper: bool, unit: bool) -> Rearrangement:
    rows, columns = pattern.coords[-2:]
    kept = np.flatnonzero((columns - rows if upper else rows - columns) >= unit)
    triangle = Coo(pattern.shape, [coord.take(kept) for coord in pattern.coords], len(kept), coalesced=True)
    return Rearrangement(triangle, kept if len(kept) < pattern.count else None)


def _solved(name: str, stored: Entries, b: Tensor, transposed: bool, triangle: tuple[bool, bool] | None) -> Tensor:
    stored = stored.coalesced()
    if triangle is None:
        matrix = Operator(*stored)
        return solve(matrix, matrix.factorized(name), b, transposed)
    pattern, values = stored.moved(stored.pattern.derived(_triangle, *triangle))
    try:
        inverse = factorize_triangular(pattern.matrix(), values._array, *triangle)
    except Singular:
        raise singular(name) from None
    return solve(Operator(pattern, values), inverse, b, transposed)


@sparse_kernel(dense.linalg_solve)
def _linalg_solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    if A._sparse is None:
        return dense.linalg_solve(A, dense_result(B, "linalg.solve"), left=left)
    if dense.holds_vectors(A, B):
        along = -1 if left else -2
        return _system("linalg.solve", A, B.unsqueeze(along), left).squeeze(along)
    return _system("linalg.solve", A, B, left)


@sparse_kernel(dense.linalg_solve_ex)
def _linalg_solve_ex(A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False) -> tuple[Tensor, ...]:
    """A large singular matrix gets NaN, and its number of rows as `info`."""
    if is_nearly_dense(A):
        return tuple(declaration_of(dense.linalg_solve_ex).strided(A, B, left=left, check_errors=check_errors))

    def attempt(A: Tensor, B: Tensor) -> tuple[Tensor, ...]:
        info = B.new_zeros(A._shape[:-2], dtype=ScalarType.Int)
        try:
            return _linalg_solve(A, B, left=left), info
        except LinAlgError:
            if check_errors:
                raise
        if A.ndim == 2:
            return B * nan, info + len(A)
        if not dense.holds_vectors(A, B):
            batch = broadcast_shapes(A._shape[:-2], B._shape[:-2])
            return each_matrix(attempt, A.expand(*batch, -1, -1), B.expand(*batch, -1, -1))
        return each_matrix(attempt, A, B.expand(A._shape[:-1]))

    return attempt(A, dense_result(B, "linalg.solve"))


@sparse_kernel(dense.linalg_solve_triangular)
def _linalg_solve_triangular(
    A: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    if A._sparse is None:
        b = dense_result(B, "linalg.solve_triangular")
        return dense.linalg_solve_triangular(A, b, upper=upper, left=left, unitriangular=unitriangular)
    return _system("linalg.solve_triangular", A, B, left, (upper, unitriangular))


@aten
def _spsolve(input: Tensor, other: Tensor, *, left: bool = True) -> Tensor:
    """The X with `input @ X = other`, or `X @ input = other` if not `left`, by a sparse LU factorisation.

    Absent cells count as zeros, and a singular matrix raises. X is strided. Gradients reach `other` and the matrix's
    stored entries.

    >>> torch.sparse.spsolve(torch.tensor([[2.0, 1], [0, 4]]).to_sparse_csr(), torch.tensor([3.0, 4])).tolist()
    [1.0, 1.0]
    """
    storage_of(input)
    return _linalg_solve(input, other, left=left)
