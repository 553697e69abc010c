"""The standard's linalg extension: torch.linalg, and what differs from it."""

from __future__ import annotations

from collections.abc import Sequence

import atenshim
from atenshim import Tensor, linalg
from atenshim._core.types import Dims, Shape
from atenshim.array_api._dtypes import accumulation_type, promoted
from atenshim.array_api._statistics import reduced
from atenshim.c10 import ScalarType
from atenshim.linalg import (
    cholesky,
    det,
    diagonal,
    eigh,
    eigvalsh,
    inv,
    matrix_power,
    matrix_rank,
    pinv,
    qr,
    slogdet,
    svd,
    svdvals,
)

__all__ = [
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eigh",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


def vector_norm(x: Tensor, /, *, axis: Dims = None, keepdims: bool = False, ord: float = 2) -> Tensor:
    """The norm of the vectors along some axes, by default all."""
    return reduced(linalg.vector_norm, x, axis, keepdims, ord=ord)


def matrix_norm(x: Tensor, /, *, keepdims: bool = False, ord: float | str = "fro") -> Tensor:
    """The norm of each matrix in the last two axes."""
    return linalg.matrix_norm(x, ord, keepdim=keepdims)


def cross(x1: Tensor, x2: Tensor, /, *, axis: int = -1) -> Tensor:
    """The cross products of the 3-vectors that lie along `axis`."""
    return linalg.cross(*atenshim.broadcast_tensors(*promoted(x1, x2)), dim=axis)


def matmul(x1: Tensor, x2: Tensor, /) -> Tensor:
    """The matrix product, with batch axes broadcast and dtypes promoted."""
    return atenshim.matmul(*promoted(x1, x2))


def matrix_transpose(x: Tensor, /) -> Tensor:
    """A view with the last two axes swapped."""
    return x.mT


def outer(x1: Tensor, x2: Tensor, /) -> Tensor:
    """The matrix of each element of `x1` times each element of `x2`."""
    return atenshim.outer(*promoted(x1, x2))


def solve(x1: Tensor, x2: Tensor, /) -> Tensor:
    """Only a 1-D x2 is a vector, where torch would also take a batch of them."""
    A, B = promoted(x1, x2)
    return linalg.solve(A, B.unsqueeze(0) if 1 < B.ndim < A.ndim else B)


def tensordot(x1: Tensor, x2: Tensor, /, *, axes: int | Sequence[Shape] = 2) -> Tensor:
    """The sum of products over pairs of axes. A number n pairs the last n of `x1` with the first n of `x2`."""
    a, b = promoted(x1, x2)
    return atenshim.tensordot(a, b, axes)


def trace(x: Tensor, /, *, offset: int = 0, dtype: ScalarType | None = None) -> Tensor:
    """The sum of each matrix's diagonal, or of the one `offset` places above it."""
    return diagonal(x, offset=offset).sum(-1, dtype=accumulation_type(x, dtype))


def vecdot(x1: Tensor, x2: Tensor, /, *, axis: int = -1) -> Tensor:
    """The dot products along `axis`, with `x1` conjugated."""
    a, b = (x.movedim(axis, -1) for x in promoted(x1, x2))
    if a.size(-1) != b.size(-1):
        raise ValueError(f"vecdot needs equal sizes along axis {axis}, but got {a.size(-1)} and {b.size(-1)}")
    return (a.conj() * b).sum(-1, dtype=a.dtype)
