"""Factorising a square CSR matrix with sorted, distinct columns."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.csr import Csr
from atenshim._kernels.rows import upcast_halves
from atenshim._kernels.tuning import is_tuned

# Solves for a matrix of right-hand sides, with the matrix or (if the flag is set) its transpose.
Factors: TypeAlias = Callable[[Array, bool], Array]


class Singular(Exception):
    pass


def _superlu(matrix: Any, **options: Any) -> Factors:
    from scipy.sparse.linalg import splu

    if not matrix.shape[0] or not np.isfinite(matrix.data).all():  # SuperLU would call NaN singular
        return lambda b, _: np.full_like(b, np.nan)
    try:
        factors = splu(matrix.tocsc(), **options)
    except RuntimeError:
        raise Singular from None
    return lambda b, transposed: factors.solve(upcast_halves(b), "T" if transposed else "N").astype(b.dtype, order="C")


def factorize_general(matrix: Csr, values: Array) -> Factors:
    from scipy.sparse.csgraph import structural_rank

    scipy_matrix = matrix.scipy(upcast_halves(values)).copy()
    # SuperLU can misread memory on a matrix that is singular by its structure alone.
    if len(values) < matrix.shape[0] or (len(values) and structural_rank(scipy_matrix) < matrix.shape[0]):
        raise Singular
    return _superlu(scipy_matrix)


def factorize_triangular(matrix: Csr, values: Array, upper: bool, unit: bool) -> Factors:
    """The matrix holds one triangle, without the diagonal if that is `unit`."""
    wide, size = upcast_halves(values), matrix.shape[0]
    diagonal = np.ones(size, wide.dtype) if unit else wide[matrix.rows == matrix.columns]
    if np.count_nonzero(diagonal) < size:
        raise Singular
    if not is_tuned(len(values), wide.dtype, width=8):
        from scipy.sparse import eye_array

        whole = matrix.scipy(wide).copy()
        return _superlu(
            whole + eye_array(size, dtype=wide.dtype) if unit else whole, permc_spec="NATURAL", diag_pivot_thresh=0
        )
    from atenshim._kernels.loops import solvers as loops

    def solve(b: Array, transposed: bool) -> Array:
        x = np.array(b, wide.dtype, order="C")
        substitute = loops.substitute_by_column if transposed else loops.substitute_by_row
        substitute(matrix.pointers, matrix.columns, np.ascontiguousarray(wide), diagonal, upper != transposed, x)
        return x.astype(b.dtype, copy=False)

    return solve
