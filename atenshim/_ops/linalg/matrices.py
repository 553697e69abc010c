"""What the ops on batches of matrices share: argument checks, LAPACK calls and their failures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.solvers import LinAlgError, require_finite
from atenshim._primitives.densifying import dense_result
from atenshim.c10 import ScalarType
from atenshim.c10.limits import check_implicit_dense

# What to call on a sparse matrix that is too large for an op's dense work.
_SPARSE_WAYS = {
    name: way
    for names, way in {
        "inv cholesky_inverse lu_factor": "sparse.linalg.factorized applies the inverse of a regular matrix",
        "eig eigvals eigh eigvalsh": "sparse.linalg.eigsh finds a few eigenpairs of a symmetric matrix",
        "svd matrix_rank matrix_norm cond": "sparse.linalg.svds finds a few singular values",
        "pinv qr lstsq": "sparse.linalg.lsmr solves least squares",
        "matrix_exp": "sparse.linalg.expm_multiply applies the exponential",
    }.items()
    for name in names.split()
}


def check_matrices(name: str, A: Tensor, *, square: bool = False, halves: bool = False) -> None:
    if A.ndim < 2:
        raise RuntimeError(
            f"{name}: a tensor of size {list(A.shape)} is not a matrix, which takes at least 2 dimensions"
        )
    if square and A._shape[-2] != A._shape[-1]:
        raise RuntimeError(f"{name}: expected batches of square matrices, but got size {list(A.shape)}")
    if not A.dtype.is_inexact or (A.dtype.opmath is not A.dtype and not halves):
        raise NotImplementedError(f"{name}: expected a float32, float64 or complex tensor, but got {A.dtype}")


def strided_matrices(name: str, A: Tensor, *, square: bool = False, halves: bool = False) -> Tensor:
    """The checked argument of an op whose work is dense, whatever the layout."""
    check_matrices(name, A, square=square, halves=halves)
    if A._sparse is not None and (way := _SPARSE_WAYS.get(name.removeprefix("linalg."))):
        check_implicit_dense(A._shape, f"the input of {name}", way)
    return dense_result(A, name)


def require_same_dtype(name: str, first: Tensor, second: Tensor) -> None:
    if first.dtype is not second.dtype:
        raise RuntimeError(f"{name}: expected operands of one dtype, but got {first.dtype} and {second.dtype}")


def diagonals(A: Tensor) -> Tensor:
    return A.diagonal(0, -2, -1)


def identity(dtype: ScalarType, rows: int, columns: int | None = None) -> Tensor:
    return wrap(np.eye(rows, columns, dtype=dtype.numpy))


def or_zeros(grads: Sequence[Tensor | None], outputs: Sequence[Tensor]) -> list[Tensor]:
    return [out.new_zeros(out._shape) if grad is None else grad for grad, out in zip(grads, outputs, strict=True)]


def differences(values: Tensor) -> Tensor:
    """values[j] - values[i] at (i, j), to divide by: the diagonal is 1."""
    return values.unsqueeze(-2) - values.unsqueeze(-1) + identity(values.dtype, values._shape[-1])


def iterated(name: str, routine: Callable[..., Any], array: Array, **options: Any) -> Any:
    """The result of one of NumPy's iterative decompositions."""
    require_finite(name, array)
    try:
        return routine(array, **options)
    except np.linalg.LinAlgError:
        raise LinAlgError(f"{name}: LAPACK did not converge; the matrix may be ill-conditioned or hold NaN.") from None


def lapack(routine: str, like: Array) -> Any:
    from scipy.linalg import get_lapack_funcs

    return get_lapack_funcs(routine, dtype=like.dtype)


def per_matrix(compute: Callable[..., Sequence[Any]], results: Sequence[Array], *operands: Array) -> tuple[Array, ...]:
    """Fill `results`, of which the first holds matrices, from a routine that takes no batches."""
    batch = results[0].shape[:-2]
    operands = tuple(np.broadcast_to(operand, batch + operand.shape[-2:]) for operand in operands)
    for index in np.ndindex(batch) if results[0].size else ():
        for result, part in zip(results, compute(*(operand[index] for operand in operands)), strict=True):
            result[index] = part
    return tuple(results)


def no_failures(matrices: Array) -> Array:
    """LAPACK's `info` for each matrix."""
    return np.zeros(matrices.shape[:-2], np.int32)


def raise_on_failure(name: str, info: Tensor, cause: str) -> None:
    """`cause` has a {} for the first nonzero `info`."""
    codes = info._array.reshape(-1)
    if len(failed := np.flatnonzero(codes)):
        batch = f"(Batch element {failed[0]}): " if info.ndim else ""
        raise LinAlgError(f"{name}: {batch}{cause.format(codes[failed[0]])}")
