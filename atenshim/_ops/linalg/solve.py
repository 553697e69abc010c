"""Square systems and inverses."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.derivative import primitive
from atenshim._core.registry import aten, op
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._ops.linalg.matrices import (
    check_matrices,
    identity,
    lapack,
    no_failures,
    per_matrix,
    raise_on_failure,
    require_same_dtype,
    strided_matrices,
)
from atenshim._primitives.densifying import dense_result

SINGULAR = "the input matrix is singular: diagonal element {} of its LU factor is zero."


class CheckedSolution(NamedTuple):
    result: Tensor
    info: Tensor


class CheckedInverse(NamedTuple):
    inverse: Tensor
    info: Tensor


class TriangularSolution(NamedTuple):
    solution: Tensor
    cloned_coefficient: Tensor


def check_system(name: str, A: Tensor, B: Tensor, left: bool = True) -> tuple[int, ...]:
    """The batch shape of the solution of AX = B, or of XA = B."""
    check_matrices(name, A, square=True)
    require_same_dtype(name, A, B)
    if B.ndim < 2 or B._shape[-2 if left else -1] != A._shape[-1]:
        raise RuntimeError(
            f"{name}: A of size {list(A.shape)} and B of size {list(B.shape)} do not fit {'AX' if left else 'XA'} = B"
        )
    return broadcast_shapes(A._shape[:-2], B._shape[:-2])


def holds_vectors(A: Tensor, B: Tensor) -> bool:
    """Whether B is one right-hand side for each matrix, and not a matrix of them."""
    return B.ndim == 1 or B._shape == A._shape[:-1]


def _solutions_like(a: Array, b: Array) -> Array:
    return np.empty(broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:], b.dtype)


@primitive(
    holomorphic=True,
    A=lambda g, A, out: -_solve(A.mT, g)[0] @ out[0].mT,
    B=lambda g, A: _solve(A.mT, g)[0],
)
def _solve(A: Tensor, B: Tensor) -> tuple[Array, ...]:
    a, b = A._array, B._array
    try:
        return np.linalg.solve(a, b), no_failures(a)
    except np.linalg.LinAlgError:  # NumPy does not say which matrix failed, nor solve the others
        getrf, getrs = lapack("getrf", a), lapack("getrs", a)
        factors, info = per_matrix(lambda one: getrf(one)[::2], [np.empty_like(a), no_failures(a)], a)
        return *per_matrix(
            lambda one, side: getrs(*getrf(one)[:2], side)[:1], [_solutions_like(factors, b)], a, b
        ), info


@aten
def linalg_solve_ex(A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False) -> CheckedSolution:
    """`solve` with an `info` code in place of an error. It is 0 unless A is singular."""
    require_same_dtype("linalg.solve", A, B)
    vectors = holds_vectors(A, B)
    if vectors and not left:
        raise RuntimeError(f"linalg.solve: with left=False, B must be a matrix, but has size {list(B.shape)}")
    sides = B.unsqueeze(-1) if vectors else B
    check_system("linalg.solve", A, sides, left)
    A, sides = dense_result(A, "linalg.solve"), dense_result(sides, "linalg.solve")
    solution, info = _solve(A, sides) if left else _solve(A.mT, sides.mT)
    if check_errors:
        raise_on_failure("linalg.solve", info, SINGULAR)
    return CheckedSolution(solution.squeeze(-1) if vectors else solution if left else solution.mT, info)


@aten
def linalg_solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    """The X with `A @ X = B`, or `X @ A = B` if not `left`. A may be sparse. A singular A raises LinAlgError."""
    return linalg_solve_ex(A, B, left=left, check_errors=True).result


@primitive(holomorphic=True, A=lambda g, out: -out[0].mT @ g @ out[0].mT)
def _inverse(A: Tensor) -> tuple[Tensor, ...]:
    return _solve(A, identity(A.dtype, A._shape[-1]))


@aten(overloads="default inverse")
def linalg_inv_ex(A: Tensor, *, check_errors: bool = False) -> CheckedInverse:
    """`inv` with an `info` code in place of an error. It is 0 unless A is singular."""
    result = CheckedInverse(*_inverse(strided_matrices("linalg.inv", A, square=True)))
    if check_errors:
        raise_on_failure("linalg.inv", result.info, SINGULAR)
    return result


@aten
def linalg_inv(A: Tensor) -> Tensor:
    """The inverse of each square matrix. A singular one raises LinAlgError."""
    return linalg_inv_ex(A, check_errors=True).inverse


@op
def inverse(input: Tensor) -> Tensor:
    """The older spelling of `linalg.inv`."""
    return linalg_inv(input)


def _triangle(A: Tensor, upper: bool, unit: bool) -> Tensor:
    return A.triu(int(unit)) if upper else A.tril(-int(unit))


@primitive(
    holomorphic=True,
    A=lambda g, A, upper, unit, out: -_triangle(_substitute(A.mT, g, not upper, unit) @ out.mT, upper, unit),
    B=lambda g, A, upper, unit: _substitute(A.mT, g, not upper, unit),
)
def _substitute(A: Tensor, B: Tensor, upper: bool, unit: bool) -> Array:
    from scipy.linalg import get_blas_funcs

    a, b = A._array, B._array
    trsm = get_blas_funcs("trsm", dtype=a.dtype)

    def solve(one: Array, side: Array) -> list[Array]:  # the transposed system, which is in Fortran's order already
        return [trsm(1, one.T, side.T, side=1, lower=upper, diag=unit).T]

    return per_matrix(solve, [_solutions_like(a, b)], a, b)[0]


@aten
def linalg_solve_triangular(
    A: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    """`solve` that reads one triangle of A. With `unitriangular` its diagonal counts as ones."""
    name = "linalg.solve_triangular"
    check_system(name, A, B, left)
    A, B = dense_result(A, name), dense_result(B, name)
    if left:
        return _substitute(A, B, bool(upper), bool(unitriangular))
    return _substitute(A.mT, B.mT, not upper, bool(unitriangular)).mT


def substituted(A: Tensor, B: Tensor, *, upper: bool, adjoint: bool, unit: bool = False) -> Tensor:
    """The solution with one triangle of A, or with its adjoint. A sparse A would be sorted anew if transposed."""
    if not adjoint:
        return linalg_solve_triangular(A, B, upper=upper, unitriangular=unit)
    return linalg_solve_triangular(A, B.mH, upper=upper, left=False, unitriangular=unit).mH


@op(overloads="default X")
def triangular_solve(
    input: Tensor, A: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> TriangularSolution:
    """The older spelling of `linalg.solve_triangular`: B comes first, and a copy of A is returned too."""
    batch = check_system("triangular_solve", A, input)
    matrix = A.mT if transpose else A
    solution = linalg_solve_triangular(matrix, input, upper=bool(upper) != bool(transpose), unitriangular=unitriangular)
    if A._sparse is not None:  # torch copies no sparse matrix
        return TriangularSolution(solution, wrap(np.empty(0, A.dtype.numpy)))
    return TriangularSolution(solution, A.expand(*batch, -1, -1).clone())
