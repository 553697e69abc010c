"""Checking the solvers' arguments."""

from __future__ import annotations

from atenshim._core.tensor import Tensor
from atenshim._ops.linalg.matrices import check_matrices, require_same_dtype
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.linear_operator import Operator


def _require_tensor(name: str, given: object) -> None:
    """These functions are no ops, so the entry does not check them."""
    if not isinstance(given, Tensor):
        raise TypeError(
            f"{name}(): expected a Tensor, but got {type(given).__name__}; from_scipy and as_tensor make one"
        )


def checked_matrix(name: str, A: Tensor, square: bool = True, like: Operator | None = None) -> Operator:
    """One matrix, of the size and dtype of `like` if that is given."""
    _require_tensor(name, A)
    check_matrices(name, A, square=square)
    if A.ndim != 2:
        raise RuntimeError(f"{name}: expected one matrix, but got a batch of size {list(A.shape)}")
    if like is not None:
        require_same_dtype(name, like.values, A)
        if A._shape != like.shape:
            raise RuntimeError(f"{name}: expected matrices of one size, but got {list(like.shape)} and {list(A.shape)}")
    return Operator.of(A)


def checked_columns(name: str, argument: str, b: Tensor, matrix: Operator, side: int = 0) -> Tensor:
    """A vector or several as strided columns, as long as that `side` of the matrix."""
    _require_tensor(name, b)
    require_same_dtype(name, matrix.values, b)
    if b.ndim not in (1, 2) or len(b) != matrix.shape[side]:
        raise RuntimeError(
            f"{name}: {argument} must be a vector or columns of length {matrix.shape[side]}, "
            f"but has size {list(b.shape)}"
        )
    return dense_result(b if b.ndim == 2 else b.unsqueeze(1), f"{name}'s {argument}")


def shaped_like(b: Tensor, columns: Tensor) -> Tensor:
    """A vector again, if `b` was one."""
    return columns if b.ndim == 2 else columns.squeeze(-1)
