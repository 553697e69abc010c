"""Products of a CSR structure with dense matrices. Values are in the structure's own order."""

import numpy as np

from atenshim._kernels.arrays import Array, aligned_empty, index_type
from atenshim._kernels.copying import contiguous_1d
from atenshim._kernels.csr import Csr
from atenshim._kernels.pool import run_ranges, split_by_entries
from atenshim._kernels.rows import upcast_halves
from atenshim._kernels.tuning import is_tuned

_TINY = 1 << 10  # entries, below which SciPy's checks take longer than its product
_SAMPLED_BLOCK = 1 << 18


def spmm(matrix: Csr, values: Array, x: Array) -> Array:
    """matrix @ x, for a vector or a matrix x."""
    dtype, width = values.dtype, x.shape[1] if x.ndim > 1 else 1
    if len(values) < _TINY and x.ndim == 1 and dtype.char in "fd" and not is_tuned(len(values)):
        return np.bincount(matrix.rows, values * x.take(matrix.columns), matrix.shape[0]).astype(dtype, copy=False)
    if dtype.itemsize == 2:
        values, x = upcast_halves(values), upcast_halves(x)
    if not width or not is_tuned(len(values), values.dtype, width):
        product: Array = matrix.scipy(values) @ x
        return product.astype(dtype, copy=False)
    from atenshim._kernels.loops import products as loops

    out = aligned_empty((matrix.shape[0], *x.shape[1:]), values.dtype)
    bounds = split_by_entries(matrix.pointers, max(width // 4, 1))
    loop = loops.spmv if width == 1 else loops.spmm(width, values.itemsize)
    run_ranges(
        loop, bounds, matrix.pointers, matrix.columns, contiguous_1d(values), contiguous_1d(x), width, out.reshape(-1)
    )
    return out.astype(dtype, copy=False)


def scatter_product(rows: Array, columns: Array, values: Array, x: Array, length: int) -> Array:
    """`spmm` with one column, for large float entries in any order. The terms meet in the same order: same bits."""
    from atenshim._kernels.loops import products as loops

    out = np.zeros((length, *x.shape[1:]), values.dtype)
    loops.scatter_product(rows, columns, contiguous_1d(values), contiguous_1d(x), out.reshape(-1))
    return out


def sddmm(matrix: Csr, left: Array, right: Array) -> Array:
    """(left @ right.T) at the stored positions only."""
    left, right = (side if side.ndim > 1 else side[:, None] for side in (left, right))
    dtype, width, count = left.dtype, left.shape[1], len(matrix.columns)
    left, right = upcast_halves(left), upcast_halves(right)
    out = np.empty(count, left.dtype)
    if width and is_tuned(count, left.dtype, width):
        from atenshim._kernels.loops import products as loops

        bounds = split_by_entries(matrix.pointers, max(width // 4, 1))
        loop = loops.sddmm(width, left.itemsize)
        run_ranges(loop, bounds, matrix.pointers, matrix.columns, contiguous_1d(left), contiguous_1d(right), width, out)
    else:
        step = max(_SAMPLED_BLOCK // max(width, 1), 1)  # bounds the gathered temporaries
        for start in range(0, count, step):
            block = slice(start, start + step)
            np.einsum("ij,ij->i", left[matrix.rows[block]], right[matrix.columns[block]], out=out[block])
    return out.astype(dtype, copy=False)


def spmm_extreme(matrix: Csr, values: Array, x: Array, largest: bool, with_winners: bool) -> tuple[Array, Array]:
    """Each row's largest or smallest term, or 0 for an empty row. NaN wins.

    If asked, also the position of the first entry that gives it, or the number of entries for an empty row.
    """
    dtype, width, count = values.dtype, x.shape[1], len(values)
    values, x = upcast_halves(values) if largest else -upcast_halves(values), upcast_halves(x)
    out = aligned_empty((matrix.shape[0], width), values.dtype)
    winners = np.full(out.shape if with_winners else 0, count, index_type(count))
    if width and is_tuned(count, values.dtype, width):
        from atenshim._kernels.loops import products as loops

        operands = (matrix.pointers, matrix.columns, contiguous_1d(values), contiguous_1d(x), width, out.reshape(-1))
        bounds = split_by_entries(matrix.pointers, max(width // 4, 1))
        run_ranges(loops.spmm_largest(width, values.itemsize), bounds, *operands)
        if with_winners:
            run_ranges(loops.find_winners, bounds, *operands, winners.reshape(-1))
    else:
        out.fill(0)
        filled = matrix.lengths.nonzero()[0]
        for lane in range(width if count else 0):  # a column at a time, so that memory follows the entries
            terms = values * x[matrix.columns, lane]
            out[filled, lane] = np.maximum.reduceat(terms, matrix.pointers[filled])
            if with_winners:
                best = ((terms == out[matrix.rows, lane]) | (terms != terms)).nonzero()[0]
                winners[filled, lane] = best[best.searchsorted(matrix.pointers[filled])]
    return (out if largest else np.subtract(0, out, out=out)).astype(dtype, copy=False), winners
