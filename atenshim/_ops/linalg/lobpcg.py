"""A few eigenpairs of a large matrix, sparse or strided, from its products alone."""

from __future__ import annotations

from atenshim._core.derivative import is_recorded
from atenshim._core.registry import function
from atenshim._core.tensor import Tensor
from atenshim._ops.creation.random_factories import randn
from atenshim._ops.linalg.eigen import linalg_eigh
from atenshim._ops.linalg.qr import linalg_qr
from atenshim._ops.linalg.solve import linalg_solve
from atenshim._ops.shape.joining import cat, stack
from atenshim._primitives.number_limits import finfo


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
    if A.ndim < 2 or not A.is_floating_point():
        raise RuntimeError(f"lobpcg(): A must be a floating-point matrix, not {A.dtype} of size {list(A.shape)}")
    if is_recorded((A, B)):
        raise NotImplementedError("lobpcg() has no gradient: detach A and B, or use linalg.eigh")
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
