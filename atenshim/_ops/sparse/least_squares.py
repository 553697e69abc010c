"""Least squares with a sparse matrix: by LSMR, and by a factorisation where that converges slowly."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.registry import declaration_of, sparse_kernel
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._kernels.krylov import by_column, lsmr, scipy_operator
from atenshim._kernels.solvers import LinAlgError, LinearMap, Singular, superlu
from atenshim._ops.linalg.least_squares import checked_least_squares, linalg_lstsq
from atenshim._ops.sparse.matmul import masked_matmul
from atenshim._ops.sparse.matrices import each_matrix, is_nearly_dense
from atenshim._primitives.linear_operator import Operator, least_squares
from atenshim.c10 import ScalarType

_ITERATIONS = 2000  # after which a factorisation is likely to be quicker


def _by_factors(matrix: Any) -> LinearMap:
    """The pseudoinverse of a matrix of full rank, by a system for residual and solution that does not square it."""
    from scipy.sparse import block_array, eye_array

    rows, columns = matrix.shape
    if rows < columns:
        of_adjoint = _by_factors(matrix.conj().T)
        return lambda b, adjoint: of_adjoint(b, not adjoint)
    largest = np.abs(matrix.data).max()
    factors = superlu(block_array([[1e-8 * largest * eye_array(rows), matrix], [matrix.conj().T, None]], format="csr"))
    if np.abs(factors.U.diagonal()).min() < 1e-14 * largest:
        raise Singular

    def apply(b: Array, adjoint: bool) -> Array:
        solution: Array = factors.solve(np.pad(b, [(rows, 0) if adjoint else (0, columns), (0, 0)]))
        return solution[:rows] if adjoint else solution[rows:]

    return apply


def _pseudoinverse(matrix: Operator) -> LinearMap:
    own = matrix.values.dtype.numpy
    wide, rounding = np.promote_types(own, np.float64), float(np.finfo(own).eps)
    options = {"atol": rounding, "btol": rounding, "conlim": 0, "maxiter": _ITERATIONS}
    factored: list[LinearMap] = []

    def apply(b: Array, adjoint: bool) -> Array:
        if not factored:
            with suppress(LinAlgError), matrix.products(wide) as product:
                operator = scipy_operator(product, matrix.shape, wide)
                operator = operator.H if adjoint else operator
                return by_column(lambda one: lsmr(operator, one.astype(wide), **options), operator.shape[1], b)
            assert matrix.pattern is not None
            factored.append(_by_factors(matrix.pattern.matrix().scipy(matrix.values._array.astype(wide))))
        return factored[0](b.astype(wide), adjoint).astype(own, order="C")

    return apply


def _solution(A: Tensor, B: Tensor) -> list[Tensor]:
    return [least_squares(matrix := Operator.of(A), _pseudoinverse(matrix), B)]


@sparse_kernel(linalg_lstsq)
def _linalg_lstsq(input: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None) -> Any:
    """`rank` is empty, since finding it takes the singular values. So do `rcond` and the drivers that return them."""
    B, vectors, driver = checked_least_squares(input, b, driver)
    if not is_nearly_dense(input) and rcond is None and driver in ("gels", "gelsy"):
        for operand in (input, B):
            Operator.of(operand).require_finite("linalg.lstsq")
        batch = broadcast_shapes(input._shape[:-2], B._shape[:-2])
        with suppress(Singular):  # ill-conditioned and short of full rank: that too takes the singular values
            (X,) = each_matrix(_solution, input.expand(*batch, -1, -1), B.expand(*batch, -1, -1))
            nothing = B.real.new_zeros(0)
            has_residuals = driver == "gels" and input._shape[-2] > input._shape[-1]
            residuals = (masked_matmul(input, X) - B).abs().square().sum(-2) if has_residuals else nothing.clone()
            return X.squeeze(-1) if vectors else X, residuals, nothing.to(ScalarType.Long), nothing
    return declaration_of(linalg_lstsq).strided(input, b, rcond, driver=driver)
