"""Randomised low-rank decompositions. They only multiply by the matrix, so it may be sparse."""

from __future__ import annotations

from atenshim._core.registry import function
from atenshim._core.tensor import Tensor
from atenshim._ops.creation.random_factories import randn
from atenshim._ops.linalg.matrices import check_matrices
from atenshim._ops.linalg.qr import linalg_qr
from atenshim._ops.linalg.svd import linalg_svd


def _applied(A: Tensor, offset: Tensor | None, X: Tensor) -> Tensor:
    """(A - offset) @ X. An offset of one row or column is never stretched to A's size."""
    if offset is None:
        return A @ X
    return A @ X - offset @ (X.sum(-2, keepdim=True) if offset._shape[-1] == 1 else X)


@function(overloads="default")
def svd_lowrank(A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None) -> tuple[Tensor, ...]:
    """U, S and V, of rank `q`, for which U @ diag(S) @ V.mH is close to A - M."""
    check_matrices("svd_lowrank", A)
    q, niter = 6 if q is None else q, 2 if niter is None else niter
    if q < 0 or niter < 0:
        raise ValueError(f"svd_lowrank: q and niter must not be negative, but are {q} and {niter}")
    if M is not None and M.ndim < 2:
        M = M.reshape(1, M.numel())
    forward, back = (A, M), (A.mH, None if M is None else M.mH)
    if is_wide := A._shape[-2] < A._shape[-1]:
        forward, back = back, forward
    basis = randn(min(A._shape[-2:]), q, dtype=A.dtype)
    for side in [forward, *[back, forward] * niter]:
        basis = linalg_qr(_applied(*side, basis)).Q
    right, S, turn = linalg_svd(_applied(*back, basis), full_matrices=False)
    left = basis @ turn.mH
    return (right, S, left) if is_wide else (left, S, right)


@function(overloads="default")
def pca_lowrank(A: Tensor, q: int | None = None, center: bool = True, niter: int = 2) -> tuple[Tensor, ...]:
    """U, S and V of a randomised rank-`q` SVD of the centred rows. V's columns are the principal directions."""
    check_matrices("pca_lowrank", A)
    if q is not None and q > min(A._shape[-2:]):
        raise ValueError(f"pca_lowrank: q is {q}, but a matrix of size {list(A.shape)} has fewer components")
    means = A.sum(-2, keepdim=True).to_dense() / A._shape[-2] if center else None
    return svd_lowrank(A, min(6, *A._shape[-2:]) if q is None else q, niter, means)
