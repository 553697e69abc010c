"""Sparse linear systems. Backward solves with the transpose, on the same factorisation."""

from __future__ import annotations

from math import prod

from atenshim._core.derivative import primitive
from atenshim._core.registry import aten, sparse_kernel
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._kernels.solvers import Factors, Singular, factorize_general, factorize_triangular
from atenshim._ops.linalg import solve as dense
from atenshim._ops.linalg.matrices import LinAlgError
from atenshim._pattern.pattern import Pattern
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.entries import Entries, storage_of
from atenshim._primitives.products import matrix_entries, sddmm, stacked_rows


def _values_gradient(
    g: Tensor, pattern: Pattern, values: Tensor, factors: Factors, transposed: bool, out: Tensor
) -> Tensor:
    adjoint = _solve(pattern, values, factors, not transposed, g)
    return -sddmm(pattern, *((out, adjoint) if transposed else (adjoint, out)))


@primitive(
    holomorphic=True,
    values=_values_gradient,
    b=lambda g, pattern, values, factors, transposed: _solve(pattern, values, factors, not transposed, g),
)
def _solve(pattern: Pattern, values: Tensor, factors: Factors, transposed: bool, b: Tensor) -> Array:  # noqa: ARG001
    """`factors` holds `pattern` and `values`, which are arguments for the derivative's sake."""
    return factors(b._array, transposed)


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


def _solved(name: str, stored: Entries, b: Tensor, transposed: bool, triangle: tuple[bool, bool] | None) -> Tensor:
    stored = stored.coalesced()
    if triangle is not None:
        upper, unit = triangle
        rows, columns = stored.pattern.coords[-2:]
        offsets = columns - rows if upper else rows - columns
        stored = stored.where(offsets >= unit)
    pattern, values = stored
    try:
        if triangle is None:
            factors = factorize_general(pattern.matrix(), values._array)
        else:
            factors = factorize_triangular(pattern.matrix(), values._array, *triangle)
    except Singular:
        raise LinAlgError(f"{name}: the solver failed because the input matrix is singular.") from None
    return _solve(pattern, values, factors, transposed, b)


@sparse_kernel(dense.linalg_solve)
def _linalg_solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    if A._sparse is None:
        return dense.linalg_solve(A, dense_result(B, "linalg.solve"), left=left)
    if dense.holds_vectors(A, B):
        along = -1 if left else -2
        return _system("linalg.solve", A, B.unsqueeze(along), left).squeeze(along)
    return _system("linalg.solve", A, B, left)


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
    """The strided X with input @ X = other, by a sparse LU factorisation. A singular matrix raises."""
    storage_of(input)
    return _linalg_solve(input, other, left=left)
