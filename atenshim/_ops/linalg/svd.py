"""The singular value decomposition."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from atenshim._core.derivative import is_recorded, primitive
from atenshim._core.registry import aten, op
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._ops.linalg.matrices import diagonals, differences, iterated, or_zeros, strided_matrices


class SVD(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


class LegacySVD(NamedTuple):
    U: Tensor
    S: Tensor
    V: Tensor


def _svd_gradient(g: tuple[Tensor | None, ...], out: tuple[Tensor, ...]) -> Tensor:
    """As in torch, the vectors that full_matrices adds have none."""
    rank = out[1]._shape[-1]
    (U, S, Vh), (gU, gS, gVh) = (
        (left.narrow(-1, 0, rank), values, right.narrow(-2, 0, rank)) for left, values, right in (out, or_zeros(g, out))
    )
    if g[0] is None and g[2] is None:
        return (U * gS.unsqueeze(-2)) @ Vh
    by_column, by_row = S.unsqueeze(-2), S.unsqueeze(-1)
    left, right = U.mH @ gU, Vh @ gVh.mH
    turns = ((left - left.mH) * by_column + by_row * (right - right.mH)) / differences(S * S)
    middle = turns.triu(1) + turns.tril(-1) + gS.diag_embed()
    if U.is_complex():
        middle = middle + (diagonals(left).imag / S * 1j).diag_embed()
    result = U @ middle @ Vh
    if U._shape[-2] > rank and g[0] is not None:
        result = result + ((gU - U @ left) / by_column) @ Vh
    if Vh._shape[-1] > rank and g[2] is not None:
        result = result + U @ ((gVh - right.mH @ Vh) / by_row)
    return result


@primitive(outputs=3, A=lambda g, out: _svd_gradient(g, out))
def _svd(A: Tensor, full_matrices: bool) -> tuple[Array, ...]:
    return tuple(iterated("linalg.svd", np.linalg.svd, A._array, full_matrices=full_matrices))


def _checked(A: Tensor, driver: str | None) -> Tensor:
    if driver is not None:
        raise RuntimeError(f"linalg.svd: driver={driver!r} needs a GPU")
    return strided_matrices("linalg.svd", A)


@aten(overloads="default U")
def linalg_svd(A: Tensor, full_matrices: bool = True, *, driver: str | None = None) -> SVD:
    """U, the falling singular values S, and Vh. With `full_matrices=False`, `U @ diag(S) @ Vh` is A."""
    return SVD(*_svd(_checked(A, driver), bool(full_matrices)))


@aten
def linalg_svdvals(A: Tensor, *, driver: str | None = None) -> Tensor:
    """Each matrix's singular values, largest first."""
    A = _checked(A, driver)
    return _svd(A, False)[1] if is_recorded((A,)) else wrap(iterated("linalg.svd", np.linalg.svdvals, A._array))


@op(overloads="default U")
def svd(input: Tensor, some: bool = True, compute_uv: bool = True) -> LegacySVD:
    """The older spelling of `linalg.svd`. It returns V, not Vh, and is reduced by default."""
    if compute_uv:
        U, S, Vh = linalg_svd(input, not some)
        return LegacySVD(U, S, Vh.mH)
    S, (*batch, rows, columns) = linalg_svdvals(input), input._shape
    U, V = (S.new_zeros(*batch, size, size, dtype=input.dtype) for size in (rows, columns))
    return LegacySVD(U, S, V)
