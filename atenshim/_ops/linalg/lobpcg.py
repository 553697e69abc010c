"""A few eigenpairs of a large matrix, sparse or strided, from its products alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from atenshim._core.derivative import is_recorded
from atenshim._core.grad_mode import call_recording
from atenshim._core.registry import function
from atenshim._core.tensor import Tensor
from atenshim._ops.creation.random_factories import randn
from atenshim._ops.linalg.eigen import linalg_eigh
from atenshim._ops.linalg.qr import linalg_qr
from atenshim._ops.linalg.solve import linalg_solve_triangular
from atenshim._ops.shape.joining import cat, stack
from atenshim._primitives.linear_operator import Operator
from atenshim._primitives.number_limits import finfo
from atenshim._primitives.spectra import record_eigenpairs


@dataclass
class LOBPCG:
    """The state that a `tracker` is shown after each step, under torch's names.

    E and X are the eigenpairs so far, R their residuals, and S the columns that the next step searches.
    """

    A: Tensor
    B: Tensor | None
    iK: Tensor | None
    X: Tensor
    method: str
    iparams: dict[str, int]
    fparams: dict[str, float]
    bparams: dict[str, bool]
    ivars: dict[str, int] = field(default_factory=lambda: {"istep": 0})
    fvars: dict[str, float] = field(default_factory=dict)
    bvars: dict[str, bool] = field(default_factory=dict)
    tvars: dict[str, Tensor] = field(default_factory=dict)
    E: Tensor = field(init=False)
    R: Tensor = field(init=False)
    S: Tensor = field(init=False)

    def _times_B(self, X: Tensor) -> Tensor:
        return X if self.B is None else self.B @ X

    def _choose_within_span(self) -> None:
        """The best eigenpairs within the span of S, whose columns may be dependent."""
        basis, count = linalg_qr(self.S).Q, self.iparams["n"]
        if self.B is not None:
            factor = (basis.mT @ self._times_B(basis)).cholesky()
            basis = linalg_solve_triangular(factor.mT, basis, upper=True, left=False)
        images = self.A @ basis
        values, vectors = linalg_eigh(basis.mT @ images)
        if self.bparams["largest"]:
            values, vectors = values.flip(0), vectors.flip(1)
        self.E, self.X = values[:count].clone(), basis @ vectors[:, :count]
        self.R = images @ vectors[:, :count] - self._times_B(self.X) * self.E

    def run(self, tracker: Callable[[LOBPCG], object] | None) -> None:
        """Step until the first `k` pairs have converged, or the steps are used up, or the tracker stops it."""
        size = self.X.norm()
        norm_A, norm_B = (float(image.norm() / size) for image in (self.A @ self.X, self._times_B(self.X)))
        self.fvars |= {"X_norm": float(size), "A_norm": norm_A, "B_norm": norm_B}
        self.S, previous, counts = self.X, self.X[:, :0], self.ivars
        while True:
            self._choose_within_span()
            errors, scales = self.R.norm(dim=0), self.X.norm(dim=0) * (norm_A + self.E.abs() * norm_B)
            self.tvars["rerr"] = errors / scales
            counts["converged_count"] = int((errors <= self.fparams["tol"] * scales).cumprod(0).sum())
            counts["istep"] += 1
            counts["iterations_left"] = self.iparams["niter"] - counts["istep"]
            self.S, previous = cat([self.X, self.R if self.iK is None else self.iK @ self.R, previous], 1), self.X
            if tracker is not None:
                tracker(self)
            is_spent = 0 <= self.iparams["niter"] <= counts["istep"]
            if counts["converged_count"] >= self.iparams["k"] or is_spent or self.bvars.get("force_stop"):
                return


def _symmetric(matrix: Tensor) -> Tensor:
    """As in torch, a matrix that needs a gradient is made symmetric first."""
    return (matrix + matrix.mT) / 2 if is_recorded((matrix,)) and matrix._sparse is None else matrix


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
    method: str | None = None,
    tracker: Callable[[Any], object] | None = None,
    ortho_iparams: dict[str, int] | None = None,
    ortho_fparams: dict[str, float] | None = None,
    ortho_bparams: dict[str, bool] | None = None,
) -> tuple[Tensor, Tensor]:
    """The `k` largest or smallest eigenpairs of symmetric `A x = e B x`, by Knyazev's LOBPCG.

    `X` starts a block of `n` vectors, and `iK` is a preconditioner. `niter=-1` iterates until convergence. Either
    `method` makes its basis orthogonal by one QR factorisation, which meets whatever the `ortho_` settings ask.
    """
    if A.ndim < 2 or not A.is_floating_point():
        raise RuntimeError(f"lobpcg(): A must be a floating-point matrix, not {A.dtype} of size {list(A.shape)}")
    if A.ndim > 2:
        settings = (niter, tol, largest, method, tracker, ortho_iparams, ortho_fparams, ortho_bparams)
        parts = [[part if part is None or part.ndim == 2 else part[i] for part in (B, X, iK)] for i in range(len(A))]
        pairs = [lobpcg(A[i], k, b, x, n, ik, *settings) for i, (b, x, ik) in enumerate(parts)]
        return stack([pair[0] for pair in pairs]), stack([pair[1] for pair in pairs])
    k = (1 if X is None else X.size(-1)) if k is None else k
    n = X.size(-1) if X is not None else k if n is None else n
    if A.size(0) != A.size(1) or not 0 < k <= n <= len(A) // 3:
        raise ValueError(f"lobpcg(): A must be square, with 0 < k <= n <= rows / 3: size {list(A.shape)}, {k=}, {n=}")
    A, B = _symmetric(A), None if B is None else _symmetric(B)
    state = LOBPCG(
        A,
        B,
        iK,
        randn(len(A), n, dtype=A.dtype) if X is None else X,
        method or "ortho",
        {"m": len(A), "n": n, "k": k, "niter": 1000 if niter is None else niter} | (ortho_iparams or {}),
        {"tol": finfo(A.dtype).eps ** 0.5 if tol is None else tol} | (ortho_fparams or {}),
        {"largest": largest is None or largest} | (ortho_bparams or {}),
    )
    call_recording(False, state.run, tracker)
    values, vectors = state.E[:k].detach().clone(), state.X[:, :k].detach().clone()
    if is_recorded((A, B)):
        record_eigenpairs(Operator.of(A), None if B is None else Operator.of(B), values, vectors)
    return values, vectors
