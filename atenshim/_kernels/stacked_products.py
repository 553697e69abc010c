"""Products of stacks of dense matrices."""

from math import prod

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.maps import run_blocks
from atenshim._kernels.tuning import PARALLEL_FROM, TINY_MATRIX_UP_TO


def multiply_stacks(left: Array, right: Array) -> Array:
    """`left @ right`. NumPy calls BLAS for each pair, so a long stack of tiny matrices goes cell by cell instead."""
    (rows, inner), columns = left.shape[-2:], right.shape[-1]
    if not inner or max(rows, inner, columns) > TINY_MATRIX_UP_TO or left.size + right.size < PARALLEL_FROM:
        product: Array = left @ right
        return product
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    left, right = (np.broadcast_to(side, batch + side.shape[-2:]) for side in (left, right))
    out = np.empty((*batch, rows, columns), left.dtype)

    def multiply(part: slice) -> None:
        a, b = (np.ascontiguousarray(_cells_first(side[part])) for side in (left, right))
        total = a[:, 0, None] * b[0]
        for k in range(1, inner):
            total += a[:, k, None] * b[k]
        _cells_first(out[part])[...] = total

    run_blocks(multiply, len(out), prod(batch[1:]) * rows * inner * columns)
    return out


def _cells_first(stack: Array) -> Array:
    return np.moveaxis(stack, (-2, -1), (0, 1))
