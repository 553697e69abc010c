"""Tensors of any rank, seen as matrices."""

from __future__ import annotations

from math import prod

from atenshim._core.arguments import wrap_dim
from atenshim._core.registry import aten
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim._ops.linalg.solve import linalg_inv, linalg_solve


def _as_square(name: str, input: Tensor, split: int) -> Tensor:
    rows, columns = prod(input._shape[:split]), prod(input._shape[split:])
    if rows != columns:
        raise RuntimeError(f"{name}: size {list(input.shape)} must have as many cells before dim {split} as from it on")
    return input.reshape(rows, columns)


@aten
def linalg_tensorinv(input: Tensor, ind: int = 2) -> Tensor:
    """The inverse under `tensordot`, taking the first `ind` dims as rows and the rest as columns."""
    if ind < 1:
        raise RuntimeError(f"linalg.tensorinv: ind must be positive, but is {ind}")
    return linalg_inv(_as_square("linalg.tensorinv", input, ind)).reshape(input._shape[ind:] + input._shape[:ind])


@aten
def linalg_tensorsolve(input: Tensor, other: Tensor, dims: Shape | None = None) -> Tensor:
    """The X with `tensordot(input, X, X.ndim) = other`. Any `dims` are first moved to the end."""
    last = [wrap_dim(dim, input.ndim) for dim in dims or ()]
    A = input.permute([dim for dim in range(input.ndim) if dim not in last] + last)
    matrix = _as_square("linalg.tensorsolve", A, other.ndim)
    return linalg_solve(matrix, other.reshape(other.numel())).reshape(A._shape[other.ndim :])


@aten(overloads="default")
def linalg_diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """`diagonal`, by default of the last two dims."""
    return A.diagonal(offset, dim1, dim2)
