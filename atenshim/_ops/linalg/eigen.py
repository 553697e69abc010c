"""Eigenvalues and eigenvectors."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from atenshim._core.derivative import is_recorded, primitive
from atenshim._core.registry import aten
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._ops.linalg.matrices import diagonals, differences, iterated, or_zeros, strided_matrices
from atenshim._ops.linalg.solve import linalg_solve_ex


class Eigenpairs(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


def _in_eigenbasis(g: tuple[Tensor | None, ...], out: tuple[Tensor, ...], hermitian: bool) -> Tensor:
    (values, vectors), (g_values, g_vectors) = out, or_zeros(g, out)
    if g[1] is None:  # and so repeated eigenvalues do no harm
        return g_values.diag_embed().to(vectors.dtype)
    pull = vectors.mH @ g_vectors
    # A Hermitian matrix's vectors can only rotate; any other's keep unit length.
    pull = (pull - pull.mH) / 2 if hermitian else pull - vectors.mH @ (vectors * diagonals(pull).real.unsqueeze(-2))
    turns = pull / differences(values).conj()
    return turns.triu(1) + turns.tril(-1) + g_values.diag_embed()


@primitive(outputs=2, A=lambda g, out: out[1] @ _in_eigenbasis(g, out, True) @ out[1].mH)
def _eigh(A: Tensor) -> tuple[Array, ...]:
    return tuple(iterated("linalg.eigh", np.linalg.eigh, np.tril(A._array)))


def _lower_half_of(name: str, input: Tensor, UPLO: str) -> Tensor:
    """A matrix whose lower triangle is the one to read."""
    if UPLO not in ("L", "U", "l", "u"):
        raise RuntimeError(f"{name}: UPLO names a triangle, 'L' or 'U', and not {UPLO!r}")
    A = strided_matrices(name, input, square=True)
    return A if UPLO.upper() == "L" else A.mH


@aten(overloads="default eigvals")
def linalg_eigh(input: Tensor, UPLO: str = "L") -> Eigenpairs:
    """The rising eigenvalues of a Hermitian matrix, and its eigenvectors as columns. `UPLO` is the half read."""
    return Eigenpairs(*_eigh(_lower_half_of("linalg.eigh", input, UPLO)))


@aten
def linalg_eigvalsh(input: Tensor, UPLO: str = "L") -> Tensor:
    """The rising eigenvalues of a Hermitian matrix. `UPLO` says which triangle is read."""
    A = _lower_half_of("linalg.eigvalsh", input, UPLO)
    if is_recorded((A,)):
        return _eigh(A)[0]
    return wrap(iterated("linalg.eigvalsh", np.linalg.eigvalsh, np.tril(A._array)))


@primitive(
    outputs=2,
    A=lambda g, out: linalg_solve_ex(out[1].mH, _in_eigenbasis(g, out, False) @ out[1].mH).result,
)
def _eig(A: Tensor) -> tuple[Array, ...]:
    return tuple(part.astype(A.dtype.to_complex().numpy) for part in iterated("linalg.eig", np.linalg.eig, A._array))


@aten
def linalg_eig(input: Tensor) -> Eigenpairs:
    """The complex eigenvalues of any square matrix, and its eigenvectors as columns."""
    return Eigenpairs(*_eig(strided_matrices("linalg.eig", input, square=True)))


@aten
def linalg_eigvals(input: Tensor) -> Tensor:
    """The complex eigenvalues of any square matrix, in no promised order."""
    A = strided_matrices("linalg.eigvals", input, square=True)
    if is_recorded((A,)):
        return _eig(A)[0]
    return wrap(iterated("linalg.eigvals", np.linalg.eigvals, A._array)).to(A.dtype.to_complex())
