"""The largest singular value of a sparse matrix."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from atenshim._core.arguments import int_tuple, wrap_dim
from atenshim._core.registry import declaration_of, sparse_kernel
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Shape
from atenshim._kernels.krylov import arpack_failures
from atenshim._kernels.solvers import LinAlgError
from atenshim._ops.linalg.matrices import check_matrices
from atenshim._ops.linalg.norms import linalg_matrix_norm
from atenshim._ops.linalg.svd import linalg_svdvals
from atenshim._ops.reduction.norms import norm_operand
from atenshim._ops.reduction.sums import kept_shape
from atenshim._ops.sparse.matrices import each_matrix, in_double_precision, is_nearly_dense, without_empty_lines
from atenshim._primitives.entries import Entries
from atenshim._primitives.linear_operator import Operator
from atenshim._primitives.products import matrix_entries
from atenshim._primitives.spectra import record_singular_triplets, singular_triplets
from atenshim.c10 import ScalarType

_RESTARTS = 20
_TOLERANCE = 1e-4  # SciPy squares it for the vectors, and the value's error is the square of theirs


def _near_bound(stored: Entries, bound: float) -> Tensor:
    """The singular value nearest to `bound`, as an eigenvalue of [[0, A], [A.mH, 0]], by shift and invert."""
    from scipy.sparse import block_array
    from scipy.sparse.linalg import eigsh

    matrix, rows = stored.pattern.matrix().scipy(stored.values._array), stored.pattern.shape[0]
    doubled = block_array([[None, matrix], [matrix.conj().T, None]], format="csr")
    start = np.random.default_rng(0).standard_normal(doubled.shape[0]).astype(doubled.dtype)
    with arpack_failures("linalg.matrix_norm"):
        value, vector = eigsh(doubled, 1, sigma=bound * (1 + 1e-10), v0=start, tol=_TOLERANCE**2)
    U, V = (wrap(half / np.linalg.norm(half)) for half in (vector[:rows], vector[rows:]))
    record_singular_triplets(Operator(*stored), U, S := wrap(value), V)
    return S


def _largest(A: Tensor) -> Tensor:
    """In a vector, which is empty for a matrix with no entries."""
    pattern, values = without_empty_lines(matrix_entries(A).coalesced())
    stored = Entries(pattern, in_double_precision(values))
    if is_nearly_dense(compact := stored.tensor()):
        return linalg_svdvals(compact)[:1]
    matrix, options = Operator(*stored), {"k": 1, "rng": 0}
    matrix.require_finite("linalg.matrix_norm")
    with suppress(LinAlgError):
        return singular_triplets(matrix, tol=_TOLERANCE, maxiter=_RESTARTS, **options)[1]
    # The largest values are crowded. On a mesh they are so just below this bound, and its factors are cheap.
    bound = float(linalg_matrix_norm(compact.detach(), 1) * linalg_matrix_norm(compact.detach(), np.inf)) ** 0.5
    if singular_triplets(matrix, tol=0.1, **options)[1].item() > 0.98 * bound:
        return _near_bound(stored, bound)
    return singular_triplets(matrix, tol=_TOLERANCE, **options)[1]


@sparse_kernel(linalg_matrix_norm)
def _linalg_matrix_norm(
    input: Tensor,
    ord: float | str = "fro",
    dim: Shape = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: ScalarType | None = None,
) -> Any:
    dims = tuple(wrap_dim(axis, input.ndim) for axis in int_tuple((dim,))) if ord == 2 and input.ndim > 1 else ()
    if len(dims) != 2 or dims[0] == dims[1] or is_nearly_dense(A := input.movedim(dims, (-2, -1))):
        return declaration_of(linalg_matrix_norm).strided(input, ord, dim, keepdim, dtype=dtype)
    check_matrices("linalg.matrix_norm", A := norm_operand(A, dtype))
    result = each_matrix(lambda matrix: [_largest(matrix).sum()], A)[0].to(A.dtype.to_real())
    return result.reshape(kept_shape(input._shape, dims)) if keepdim else result
