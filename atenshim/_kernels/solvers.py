"""Factorising a square matrix. A CSR structure here has sorted, distinct columns."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.csr import Csr
from atenshim._kernels.rows import upcast_halves
from atenshim._kernels.tuning import is_tuned

# Applies a matrix or its inverse, transposed if the flag is set, to a vector or to columns.
LinearMap: TypeAlias = Callable[[Array, bool], Array]

# SuperLU's options for keeping the columns in order, and for keeping the rows so too while no pivot is zero.
IN_COLUMN_ORDER: dict[str, Any] = {"permc_spec": "NATURAL"}
WITHOUT_PIVOTING = IN_COLUMN_ORDER | {"diag_pivot_thresh": 0}
_SYMMETRICALLY = {"permc_spec": "MMD_AT_PLUS_A", "options": {"SymmetricMode": True}}


class LinAlgError(RuntimeError):
    """The data has no such decomposition or solution, as when a matrix is singular."""


class Singular(LinAlgError):
    """A factorisation found no pivot."""


def require_finite(name: str, array: Array) -> None:
    """Before an iteration, which might otherwise never end."""
    if not np.isfinite(array).all():
        raise LinAlgError(f"{name}: the input holds non-finite values, so the iteration cannot converge.")


def _has_full_structural_rank(matrix: Any) -> bool:
    """Whether each row can be given an entry in a column of its own.

    By a maximum flow from the rows to the columns, since SciPy's `structural_rank` can take exponential time.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    size = matrix.shape[0]
    if matrix.diagonal().all():
        return True
    source, sink, steps = 2 * size, 2 * size + 1, np.arange(size)
    heads = np.concatenate([matrix.indices + size, np.full(size, sink), steps])
    pointers = np.concatenate([matrix.indptr, matrix.nnz + 1 + steps, [len(heads)] * 2])
    network = csr_array((np.ones(len(heads), np.int32), heads, pointers), shape=(sink + 1, sink + 1))
    return bool(maximum_flow(network, source, sink).flow_value == size)


def _suits_symmetric_order(by_row: Any, by_column: Any) -> bool:
    """Whether to order rows and columns alike, which halves a mesh's factors as long as pivots stay on the diagonal."""
    lengths = np.diff(by_column.indptr)
    if not 3 < lengths.max() < 10 * len(lengths) ** 0.5:  # a chain has no fill to save, and a hub slows the search
        return False
    if not (np.array_equal(by_row.indptr, by_column.indptr) and np.array_equal(by_row.indices, by_column.indices)):
        return False
    totals = np.add.reduceat(np.abs(by_column.data), by_column.indptr[:-1])
    return bool((totals <= (2 + 1e-5) * np.abs(by_column.diagonal())).all())


def superlu(matrix: Any, **options: Any) -> Any:
    """SciPy's SuperLU object for a finite csr_array. Without `options`, in the order that should give least fill."""
    from scipy.sparse.linalg import splu

    # SuperLU can misread memory on a matrix that is singular by its structure alone.
    if matrix.nnz < matrix.shape[0] or not _has_full_structural_rank(matrix):
        raise Singular
    by_column = matrix.tocsc()
    try:
        return splu(by_column, **(options or (_SYMMETRICALLY if _suits_symmetric_order(matrix, by_column) else {})))
    except (MemoryError, RuntimeError, SystemError) as error:
        # Only the text tells a failed allocation from a zero pivot. A SystemError is a byte count that overflowed.
        if isinstance(error, RuntimeError) and not any(word in str(error).lower() for word in ("alloc", "memory")):
            raise Singular from None
        raise MemoryError(
            f"The LU factors of a matrix with {matrix.shape[0]} rows and {matrix.nnz} entries do not fit in memory; "
            "sparse.linalg.cg and gmres solve without factors"
        ) from None


def _by_superlu(matrix: Any, **options: Any) -> LinearMap:
    if not matrix.shape[0] or not np.isfinite(matrix.data).all():  # SuperLU would call NaN singular
        return lambda b, _: np.full_like(b, np.nan)
    factors = superlu(matrix, **options)
    return lambda b, transposed: factors.solve(upcast_halves(b), "T" if transposed else "N").astype(b.dtype, order="C")


def factorize_general(matrix: Csr, values: Array) -> LinearMap:
    """The inverse, by LU factors."""
    return _by_superlu(matrix.scipy(upcast_halves(values)))


def factorize_strided(matrix: Array) -> LinearMap:
    """The inverse, by LAPACK's LU factors."""
    from scipy.linalg import get_lapack_funcs, lu_solve

    if not len(matrix):
        return lambda b, _: b.copy()
    packed, pivots, info = get_lapack_funcs("getrf", dtype=matrix.dtype)(matrix)
    if info:
        raise Singular
    return lambda b, transposed: np.ascontiguousarray(lu_solve((packed, pivots), b, transposed, check_finite=False))


def _diagonal_of_triangle(matrix: Csr, values: Array, upper: bool) -> Array:
    ends = matrix.pointers[:-1] if upper else matrix.pointers[1:] - 1
    if not (matrix.lengths.all() and (matrix.columns[ends] == np.arange(len(ends))).all() and values[ends].all()):
        raise Singular
    return values.take(ends)


def factorize_triangular(matrix: Csr, values: Array, upper: bool, unit: bool) -> LinearMap:
    """The matrix holds one triangle, without the diagonal if that is `unit`."""
    wide, size = upcast_halves(values), matrix.shape[0]
    diagonal = np.ones(size, wide.dtype) if unit else _diagonal_of_triangle(matrix, wide, upper)
    if not is_tuned(len(values), wide.dtype, width=8):
        from scipy.sparse import eye_array

        whole = matrix.scipy(wide)
        return _by_superlu(whole + eye_array(size, dtype=wide.dtype) if unit else whole, **WITHOUT_PIVOTING)
    from atenshim._kernels.loops import solvers as loops

    def solve(b: Array, transposed: bool) -> Array:
        x = np.array(b, wide.dtype, order="C")
        substitute = loops.substitute_by_column if transposed else loops.substitute_by_row
        substitute(matrix.pointers, matrix.columns, np.ascontiguousarray(wide), diagonal, upper != transposed, x)
        return x.astype(b.dtype, copy=False)

    return solve
