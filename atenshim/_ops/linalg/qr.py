"""The QR factorisation."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from atenshim._core.derivative import primitive
from atenshim._core.registry import aten, op
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._ops.linalg.matrices import diagonals, or_zeros, strided_matrices
from atenshim._ops.linalg.solve import linalg_solve_triangular
from atenshim._ops.shape.joining import cat


class QR(NamedTuple):
    Q: Tensor
    R: Tensor


def _qr_gradient(g: tuple[Tensor | None, ...], Q: Tensor, R: Tensor, mode: str) -> Tensor:
    rank, columns = R._shape[-2:]
    if mode == "r" or rank > columns:
        raise RuntimeError(f"linalg.qr: mode='{mode}' has no derivative for this input; use mode='reduced'")
    gQ, gR = or_zeros(g, (Q, R))
    if rank < columns:  # Q is that of A's leading square, and the rest of R is Q.mH times the rest of A
        (square, rest), (g_square, g_rest) = (part.split([rank, columns - rank], -1) for part in (R, gR))
        leading = _qr_gradient((gQ + Q @ rest @ g_rest.mH, g_square), Q, square, mode)
        return cat([leading, Q @ g_rest], -1)
    inner = gR @ R.mH - Q.mH @ gQ
    mirrored = inner.triu(1) + inner.triu(1).mH + diagonals(inner).real.diag_embed()
    return linalg_solve_triangular(R.mH, gQ + Q @ mirrored, upper=False, left=False)


@primitive(outputs=2, A=lambda g, out, mode: _qr_gradient(g, out[0], out[1], mode))
def _qr(A: Tensor, mode: str) -> tuple[Array, ...]:
    from scipy.linalg import qr as scipy_qr

    if A.ndim == 2 and A.numel() and mode == "reduced":  # NumPy works in double precision, and makes more copies
        return tuple(scipy_qr(A._array, mode="economic", check_finite=False))
    if mode == "r":
        return np.empty(0, A.dtype.numpy), np.asarray(np.linalg.qr(A._array, "r"))
    return tuple(np.linalg.qr(A._array, "complete" if mode == "complete" else "reduced"))


@aten
def linalg_qr(A: Tensor, mode: str = "reduced") -> QR:
    """Q with orthonormal columns and upper triangular R, with `Q @ R = A`. `mode` is "reduced", "complete" or "r"."""
    if mode not in ("reduced", "complete", "r"):
        raise RuntimeError(f"linalg.qr: mode must be 'reduced', 'complete' or 'r', but is {mode!r}")
    return QR(*_qr(strided_matrices("linalg.qr", A), mode))


@op(overloads="default Q")
def qr(input: Tensor, some: bool = True) -> QR:
    """The older spelling of `linalg.qr`. `some=False` gives a square Q."""
    return linalg_qr(input, "reduced" if some else "complete")
