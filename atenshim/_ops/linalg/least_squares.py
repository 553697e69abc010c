"""Numerical rank, and the pseudoinverse and least squares, which ignore the singular values below it."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.derivative import primitive
from atenshim._core.registry import aten, op
from atenshim._core.tensor import Tensor
from atenshim._kernels.solvers import LinAlgError
from atenshim._ops.linalg.eigen import linalg_eigh, linalg_eigvalsh
from atenshim._ops.linalg.matrices import check_matrices, require_same_dtype, strided_matrices
from atenshim._ops.linalg.solve import holds_vectors
from atenshim._ops.linalg.svd import linalg_svd, linalg_svdvals
from atenshim.c10 import ScalarType

Tolerance: TypeAlias = "float | Tensor | None"


class LeastSquares(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


def _significant(values: Tensor, A: Tensor, atol: Tolerance, rtol: Tolerance) -> Tensor:
    """Which of A's singular values, or eigenvalues, count as nonzero."""
    magnitudes = values.abs()
    absolute = magnitudes.new_tensor(0.0 if atol is None else atol).unsqueeze(-1)
    if rtol is None:
        rounding = float(np.finfo(A.dtype.numpy).eps) * max(A._shape[-2:])
        relative = (absolute <= 0).to(values.dtype) * rounding
    else:
        relative = magnitudes.new_tensor(rtol).unsqueeze(-1)
    largest = magnitudes.amax(-1, keepdim=True) if magnitudes._shape[-1] else magnitudes
    return magnitudes > absolute.maximum(relative * largest)


def _older_spelling(name: str, older: Tolerance, atol: Tolerance, rtol: Tolerance) -> bool:
    if older is not None and (atol is not None or rtol is not None):
        raise TypeError(f"{name} cannot be combined with atol or rtol")
    return older is not None


@aten(overloads="default tol_tensor atol_rtol_tensor atol_rtol_float out")
def linalg_matrix_rank(
    input: Tensor, tol: Tolerance = None, hermitian: bool = False, *, atol: Tolerance = None, rtol: Tolerance = None
) -> Tensor:
    """How many singular values exceed both `atol` and `rtol` times the largest."""
    A = strided_matrices("linalg.matrix_rank", input).detach()
    if _older_spelling("linalg.matrix_rank: tol", tol, atol, rtol):
        atol, rtol = tol, 0.0
    return _significant(linalg_eigvalsh(A) if hermitian else linalg_svdvals(A), A, atol, rtol).sum(-1)


def _pinv_gradient(g: Tensor, A: Tensor, inverse: Tensor) -> Tensor:
    """For changes that keep the rank. The products are ordered for a tall matrix."""
    if A._shape[-2] < A._shape[-1]:
        return _pinv_gradient(g.mH, A.mH, inverse.mH).mH
    back, pull = inverse.mH, g.mH
    outside_range, outside_domain = pull @ (inverse @ back), back @ (inverse @ pull)
    return (
        outside_range
        - A @ (inverse @ outside_range)
        + outside_domain
        - outside_domain @ (inverse @ A)
        - back @ (g @ back)
    )


@primitive(A=lambda g, A, out: _pinv_gradient(g, A, out))
def _pinv(A: Tensor, atol: Tolerance, rtol: Tolerance, hermitian: bool) -> Tensor:
    if hermitian:
        S, U = linalg_eigh(A)
        V = U
    else:
        U, S, V = A.svd()
    return (V * (1 / S).where(_significant(S, A, atol, rtol), 0).unsqueeze(-2)) @ U.mH


@aten(overloads="default rcond_tensor atol_rtol_tensor atol_rtol_float out")
def linalg_pinv(
    input: Tensor, rcond: Tolerance = None, hermitian: bool = False, *, atol: Tolerance = None, rtol: Tolerance = None
) -> Tensor:
    """The pseudoinverse, for which singular values under the tolerance count as zero."""
    if _older_spelling("linalg.pinv: rcond", rcond, atol, rtol):
        rtol = rcond
    return _pinv(strided_matrices("linalg.pinv", input), atol, rtol, hermitian)


@op
def pinverse(input: Tensor, rcond: float = 1e-15) -> Tensor:
    """The older spelling of `linalg.pinv`."""
    return linalg_pinv(input, rcond)


@primitive(
    A=lambda g, A, B, rcond: _pinv_gradient(g @ B.mH, A, linalg_pinv(A, rcond)),
    B=lambda g, A, rcond: linalg_pinv(A, rcond).mH @ g,
)
def _least_squares(A: Tensor, B: Tensor, rcond: float | None) -> tuple[Tensor, ...]:
    """Applies the factors one at a time, since forming the pseudoinverse would lose accuracy."""
    U, S, Vh = linalg_svd(A, full_matrices=False)
    kept = _significant(S, A, None, rcond)
    return Vh.mH @ ((U.mH @ B) / S.unsqueeze(-1)).where(kept.unsqueeze(-1), 0), kept.sum(-1), S


def checked_least_squares(A: Tensor, b: Tensor, driver: str | None) -> tuple[Tensor, bool, str]:
    """The right-hand sides as strided matrices, whether they were vectors, and the driver's name."""
    require_same_dtype("linalg.lstsq", A, b)
    check_matrices("linalg.lstsq", A)
    if (driver := (driver or "gelsy").lower()) not in ("gels", "gelsy", "gelsd", "gelss"):
        raise RuntimeError(f"linalg.lstsq: driver must be gels, gelsy, gelsd or gelss, but is {driver!r}")
    vectors = holds_vectors(A, b)
    B = strided_matrices("linalg.lstsq", b.unsqueeze(-1) if vectors else b)
    if B.ndim != A.ndim or B._shape[-2] != A._shape[-2]:
        raise RuntimeError(f"linalg.lstsq: the sizes {list(A.shape)} and {list(b.shape)} do not make a system")
    return B, vectors, driver


@aten
def linalg_lstsq(input: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None) -> LeastSquares:
    """The X that brings `A @ X` nearest to the right-hand side, with its residuals, rank and singular values.

    Every driver gets the solution of least norm. It decides which of the other results are filled in.
    """
    B, vectors, driver = checked_least_squares(input, b, driver)
    A = strided_matrices("linalg.lstsq", input)
    (rows, columns), batch = A._shape[-2:], broadcast_shapes(A._shape[:-2], B._shape[:-2])
    solution, rank, S = _least_squares(A, B, 0.0 if driver == "gels" else rcond)
    if driver == "gels" and (rank < min(rows, columns)).any():
        raise LinAlgError("linalg.lstsq: driver 'gels' needs a matrix of full rank")
    has_residuals = rows > columns and driver != "gelsy" and (rank == columns).all()
    return LeastSquares(
        solution.squeeze(-1) if vectors else solution,
        (A @ solution - B).abs().square().sum(-2) if has_residuals else solution.real.flatten()[:0].clone(),
        S.new_zeros(0, dtype=ScalarType.Long) if driver == "gels" else rank.expand(batch).clone(),
        S.expand(*batch, -1).clone() if driver in ("gelsd", "gelss") else S.new_zeros(0),
    )
