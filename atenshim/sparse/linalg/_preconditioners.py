"""The forms in which a solver takes an approximate inverse."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import numpy as np

from atenshim._core.grad_mode import no_grad
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.solvers import LinearMap
from atenshim._primitives.linear_operator import Operator
from atenshim.sparse.linalg._arguments import checked_matrix
from atenshim.sparse.linalg._direct import Factorization

Preconditioner: TypeAlias = Tensor | Callable[[Tensor], Tensor]


def as_linear_map(
    name: str, M: Preconditioner | None, matrix: Operator, dtype: np.dtype[Any], blas_work: int = 0
) -> AbstractContextManager[LinearMap | None]:
    """M on arrays of `dtype`. A plain function stands for its own adjoint too."""
    from scipy.sparse.linalg import LinearOperator

    if M is None:
        return nullcontext()
    if not callable(M):
        return checked_matrix(name, M, like=matrix).products(dtype, blas_work)

    def call(x: Array, adjoint: bool) -> Array:
        vector = x.astype(matrix.values.dtype.numpy)
        if isinstance(M, LinearOperator):
            return np.asarray(M.matvec(vector), dtype)
        with no_grad():
            result = M(wrap(vector), adjoint=adjoint) if isinstance(M, Factorization) else M(wrap(vector))
        if not isinstance(result, Tensor) or result._shape != x.shape:
            raise TypeError(f"{name}(): the preconditioner must return a Tensor of size {list(x.shape)}")
        return result.to_dense()._array.astype(dtype)

    return nullcontext(lambda x, transposed: call(x.conj(), True).conj() if transposed else call(x, False))
