"""A few singular values or eigenvalues of a large matrix, sparse or strided, from its products alone."""

from __future__ import annotations

from atenshim._core.derivative import is_recorded
from atenshim._core.registry import function
from atenshim._core.tensor import Tensor
from atenshim._ops.joining import cat, stack
from atenshim._ops.linalg.eigen import linalg_eigh
from atenshim._ops.linalg.qr import linalg_qr
from atenshim._ops.linalg.solve import linalg_solve
from atenshim._ops.linalg.svd import linalg_svd
from atenshim._ops.queries import finfo
from atenshim._ops.random_factories import randn


def _check_matrix(name: str, A: Tensor) -> None:
    if A.ndim < 2 or not A.dtype.is_inexact:
        raise RuntimeError(f"{name}(): A must be a floating or complex matrix, not {A.dtype} of size {list(A.shape)}")


def _times(A: Tensor, shift: Tensor | None, X: Tensor) -> Tensor:
    """(A - shift) @ X, without the difference, which would be dense. A shift of one row or column stays that thin."""
    if shift is None:
        return A @ X
    return A @ X - shift @ (X.sum(-2, keepdim=True) if shift.size(-1) == 1 else X)


@function
def svd_lowrank(
    A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """U, S and V of `A - M` to rank `q`, by randomised subspace iteration (Halko, Martinsson and Tropp, 2009)."""
    _check_matrix("svd_lowrank", A)
    if M is not None:
        M.broadcast_to(A.shape)  # refuses a shape that does not fit
        M = M if M.ndim > 1 else M.reshape(1, -1)
    forward, back = (A, M), (A.mH, None if M is None else M.mH)
    if is_wide := A.size(-2) < A.size(-1):
        forward, back = back, forward
    basis = randn(min(A.shape[-2:]), 6 if q is None else q, dtype=A.dtype)
    for matrix, shift in [forward, *[back, forward] * (2 if niter is None else niter)]:
        basis = linalg_qr(_times(matrix, shift, basis)).Q
    U, S, Vh = linalg_svd(_times(*back, basis).mH, full_matrices=False)
    return (Vh.mH, S, basis @ U) if is_wide else (basis @ U, S, Vh.mH)


@function
def pca_lowrank(A: Tensor, q: int | None = None, center: bool = True, niter: int = 2) -> tuple[Tensor, Tensor, Tensor]:
    """`svd_lowrank` of the rows of `A` less their mean."""
    _check_matrix("pca_lowrank", A)
    most = min(A.shape[-2:])
    q = min(6, most) if q is None else q
    if not 0 <= q <= most or niter < 0:
        raise ValueError(f"pca_lowrank(): q must be from 0 to {most} and niter at least 0, but they are {q}, {niter}")
    return svd_lowrank(A, q, niter, A.mean(-2, keepdim=True).to_dense() if center else None)


def _ritz_pairs(A: Tensor, B: Tensor | None, span: Tensor, count: int, largest: bool) -> tuple[Tensor, Tensor]:
    """The best `count` eigenpairs within the span of some columns, which may be dependent."""
    basis = linalg_qr(span).Q
    if B is not None:
        basis = linalg_solve((basis.mT @ (B @ basis)).cholesky(), basis.mT).mT
    values, vectors = linalg_eigh(basis.mT @ (A @ basis))
    if largest:
        values, vectors = values.flip(0), vectors.flip(1)
    return values[:count], basis @ vectors[:, :count]


@function
def lobpcg(
    A: Tensor,
    k: int | None = None,
    B: Tensor | None = None,
    X: Tensor | None = None,
    n: int | None = None,
    iK: Tensor | None = None,
    niter: int | None = None,
    tol: float | None = None,
    largest: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """The `k` largest or smallest eigenpairs of symmetric `A x = e B x`, by Knyazev's LOBPCG, without gradients.

    `X` starts a block of `n` vectors, and `iK` is a preconditioner. `niter=-1` iterates until convergence.
    """
    _check_matrix("lobpcg", A)
    if is_recorded((A, B)) or A.is_complex():
        raise NotImplementedError("lobpcg(): A and B must be real and not require grad; linalg.eigh takes the others")
    if A.ndim > 2:
        parts = [[part if part is None or part.ndim == 2 else part[i] for part in (B, X, iK)] for i in range(len(A))]
        pairs = [lobpcg(A[i], k, b, x, n, ik, niter, tol, largest) for i, (b, x, ik) in enumerate(parts)]
        return stack([pair[0] for pair in pairs]), stack([pair[1] for pair in pairs])
    k = (1 if X is None else X.size(-1)) if k is None else k
    n = X.size(-1) if X is not None else k if n is None else n
    if A.size(0) != A.size(1) or not 0 < k <= n <= len(A) // 3:
        raise ValueError(f"lobpcg(): A must be square, with 0 < k <= n <= rows / 3: size {list(A.shape)}, {k=}, {n=}")
    largest, tol = largest is None or largest, finfo(A.dtype).eps ** 0.5 if tol is None else tol
    X = randn(len(A), n, dtype=A.dtype) if X is None else X.detach()
    norm_A, norm_B = (A @ X).norm() / X.norm(), 1.0 if B is None else (B @ X).norm() / X.norm()
    values, X = _ritz_pairs(A, B, X, n, largest)
    previous, remaining = X[:, :0], 1000 if niter is None else niter
    while remaining:
        residuals = A @ X - (X if B is None else B @ X) * values
        if (residuals.norm(dim=0) <= tol * X.norm(dim=0) * (norm_A + values.abs() * norm_B))[:k].all():
            break
        span = cat([X, residuals if iK is None else iK.detach() @ residuals, previous], 1)
        previous, (values, X), remaining = X, _ritz_pairs(A, B, span, n, largest), remaining - 1
    return values[:k], X[:, :k]
