"""Products of a CSR structure with dense matrices. Values are in the structure's own order."""

import numpy as np

from atenshim._kernels.arrays import Array, aligned_empty
from atenshim._kernels.csr import Csr
from atenshim._kernels.pool import run_ranges, split_by_entries
from atenshim._kernels.rows import flat, widened
from atenshim._kernels.tuning import is_tuned

_SAMPLED_BLOCK = 1 << 18


def spmm(matrix: Csr, values: Array, x: Array) -> Array:
    """matrix @ x, for x of shape (columns, width)."""
    dtype, width = values.dtype, x.shape[1]
    values, x = widened(values), widened(x)
    if not width or not is_tuned(len(values), values.dtype, width):
        product: Array = matrix.scipy(values) @ x
        return product.astype(dtype, copy=False)
    from atenshim._kernels.loops import products as loops

    out = aligned_empty((matrix.shape[0], width), values.dtype)
    bounds = split_by_entries(matrix.pointers, max(width // 4, 1))
    loop = loops.spmv if width == 1 else loops.spmm_for(width, values.itemsize)
    run_ranges(loop, bounds, matrix.pointers, matrix.columns, flat(values), flat(x), width, out.reshape(-1))
    return out.astype(dtype, copy=False)


def sddmm(matrix: Csr, left: Array, right: Array) -> Array:
    """(left @ right.T) at the stored positions only."""
    dtype, width, count = left.dtype, left.shape[1], len(matrix.columns)
    left, right = widened(left), widened(right)
    out = np.empty(count, left.dtype)
    if width and is_tuned(count, left.dtype, width):
        from atenshim._kernels.loops import products as loops

        bounds = split_by_entries(matrix.pointers, max(width // 4, 1))
        loop = loops.sddmm_for(width, left.itemsize)
        run_ranges(loop, bounds, matrix.pointers, matrix.columns, flat(left), flat(right), width, out)
    else:
        step = max(_SAMPLED_BLOCK // max(width, 1), 1)  # bounds the gathered temporaries
        for start in range(0, count, step):
            block = slice(start, start + step)
            np.einsum("ij,ij->i", left[matrix.rows[block]], right[matrix.columns[block]], out=out[block])
    return out.astype(dtype, copy=False)
