"""The Cholesky factor, and what is solved with it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from atenshim._core.derivative import primitive
from atenshim._core.registry import aten, op
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._ops.linalg.matrices import (
    diagonals,
    identity,
    lapack,
    no_failures,
    per_matrix,
    raise_on_failure,
    strided_matrices,
)
from atenshim._ops.linalg.solve import check_system, linalg_solve_triangular, substituted
from atenshim._primitives.densifying import dense_result

INDEFINITE = "the matrix is not positive-definite, as its first {} rows and columns show."


class CheckedCholesky(NamedTuple):
    L: Tensor
    info: Tensor


def _lower(A: Tensor, upper: bool) -> Tensor:
    return A.mH if upper else A


def _cholesky_gradient(g: Tensor, L: Tensor) -> Tensor:
    projected = L.mH @ g
    middle = (projected.tril() + projected.tril(-1).mH) / 2
    return linalg_solve_triangular(L, linalg_solve_triangular(L.mH, middle, upper=True), upper=False, left=False)


@primitive(A=lambda g, out, upper: _cholesky_gradient(_lower(g, upper), _lower(out[0], upper)))
def _cholesky(A: Tensor, upper: bool) -> tuple[Array, ...]:
    a = _lower(A, upper)._array
    try:
        factor, info = np.linalg.cholesky(a), no_failures(a)
    except np.linalg.LinAlgError:  # NumPy does not say which matrix failed, nor factor the others
        potrf = lapack("potrf", a)
        factor, info = per_matrix(lambda one: potrf(one, lower=True), [np.empty_like(a), no_failures(a)], a)
    if (undefined := np.isnan(factor.diagonal(0, -2, -1))).any():  # OpenBLAS takes NaN for a positive number
        info = np.where(undefined.any(-1), undefined.argmax(-1) + 1, info).astype(info.dtype)
    return factor.mT.conj() if upper else factor, info


@aten(overloads="default L")
def linalg_cholesky_ex(input: Tensor, *, upper: bool = False, check_errors: bool = False) -> CheckedCholesky:
    """`cholesky` with an `info` code in place of an error. It is 0 where the factor exists."""
    A = strided_matrices("linalg.cholesky", input, square=True)
    factor, info = _cholesky(A, upper)
    if check_errors:
        raise_on_failure("linalg.cholesky", info, INDEFINITE)
    return CheckedCholesky(factor, info)


@aten
def linalg_cholesky(input: Tensor, *, upper: bool = False) -> Tensor:
    """The lower triangular L with `L @ L.mH` equal to a positive-definite matrix. `upper` gives `L.mH`."""
    return linalg_cholesky_ex(input, upper=upper, check_errors=True).L


@op
def cholesky(input: Tensor, upper: bool = False) -> Tensor:
    """The older spelling of `linalg.cholesky`."""
    return linalg_cholesky(input, upper=upper)


def _factor_gradient(g: Tensor, L: Tensor, solution: Tensor) -> Tensor:
    """As in torch, for the whole of L in L @ L.mH, and not just its triangle."""
    product = _cholesky_solve(g, L) @ solution.mH
    return -(product + product.mH) @ L


@primitive(B=lambda g, L: _cholesky_solve(g, L), L=lambda g, L, out: _factor_gradient(g, L, out))
def _cholesky_solve(B: Tensor, L: Tensor) -> Tensor:
    return linalg_solve_triangular(L.mH, linalg_solve_triangular(L, B, upper=False), upper=True)


@op
def cholesky_solve(input: Tensor, input2: Tensor, upper: bool = False) -> Tensor:
    """The X with `A @ X = input`, where `input2` is the Cholesky factor of A."""
    check_system("cholesky_solve", input2, input)
    B = dense_result(input, "cholesky_solve")
    if input2._sparse is None:
        return _cholesky_solve(B, _lower(input2, upper))
    for adjoint in (upper, not upper):
        B = substituted(input2, B, upper=upper, adjoint=adjoint)
    return B


@op
def cholesky_inverse(input: Tensor, upper: bool = False) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is `input`."""
    factor = strided_matrices("cholesky_inverse", input, square=True)
    zeros = diagonals(factor) == 0
    if zeros.any():
        info = (zeros.int().argmax(-1) + 1) * zeros.any(-1)
        raise_on_failure("cholesky_inverse", info, "diagonal element {} of the factor is zero, so it has no inverse.")
    return cholesky_solve(identity(factor.dtype, factor._shape[-1]), factor, upper)
