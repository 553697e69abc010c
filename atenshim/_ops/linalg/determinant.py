"""Determinants."""

from __future__ import annotations

from math import nan
from typing import NamedTuple

import numpy as np

from atenshim._core.derivative import primitive
from atenshim._core.registry import aten, op
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._ops.linalg.matrices import identity, strided_matrices
from atenshim._ops.linalg.solve import linalg_inv_ex
from atenshim._ops.linalg.svd import linalg_svd
from atenshim.c10 import ScalarType


class SignAndLog(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


def _scaled(matrices: Tensor, factors: Tensor) -> Tensor:
    return matrices * factors.reshape(*factors._shape, 1, 1)


def _cofactors(A: Tensor, determinant: Tensor) -> Tensor:
    if A._shape[-1] == 3:  # finite elements have many of these, and LAPACK would take them one at a time
        return A.roll(-1, -2).cross(A.roll(1, -2), -1)
    inverse, info = linalg_inv_ex(A)
    if not info.any() or not A.isfinite().all():
        return _scaled(inverse.mT, determinant)
    U, S, Vh = linalg_svd(A)  # a singular matrix has cofactors too
    all_but_one = S.unsqueeze(-2).where(~identity(ScalarType.Bool, A._shape[-1]), 1).prod(-1)
    return _scaled(((U * all_but_one.unsqueeze(-2)) @ Vh).conj(), _det(U @ Vh))


@primitive(holomorphic=True, A=lambda g, A, out: _scaled(_cofactors(A, out), g))
def _det(A: Tensor) -> Array:
    return np.asarray(np.linalg.det(A._array))


def _slogdet_gradient(g: tuple[Tensor | None, ...], A: Tensor, sign: Tensor) -> Tensor:
    g_sign, g_log = g
    factor = sign.new_zeros(sign._shape) if g_log is None else g_log
    if g_sign is not None and A.is_complex():
        factor = factor + (g_sign * sign.conj()).imag * 1j
    return _scaled(linalg_inv_ex(A).inverse.mH, factor)


@primitive(outputs=2, A=lambda g, A, out: _slogdet_gradient(g, A, out[0]))
def _slogdet(A: Tensor) -> tuple[Array, ...]:
    return tuple(np.linalg.slogdet(A._array))


@aten
def linalg_det(A: Tensor) -> Tensor:
    """The determinant of each square matrix."""
    return _det(strided_matrices("linalg.det", A, square=True))


@aten
def linalg_slogdet(A: Tensor) -> SignAndLog:
    """Each determinant as its sign and the log of its magnitude, which do not overflow."""
    return SignAndLog(*_slogdet(strided_matrices("linalg.slogdet", A, square=True)))


@op
def det(input: Tensor) -> Tensor:
    """The determinant of each square matrix."""
    return linalg_det(input)


@op
def slogdet(input: Tensor) -> SignAndLog:
    """Each determinant as its sign and the log of its magnitude, which do not overflow."""
    return linalg_slogdet(input)


@op
def logdet(input: Tensor) -> Tensor:
    """The log of each determinant: NaN for a negative one, and -inf for zero."""
    sign, magnitude = linalg_slogdet(input)
    return sign.log() + magnitude if input.is_complex() else magnitude.where(sign != -1, nan)
