"""Arrays of one value, filled on the pool once they are large."""

from math import prod
from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array, aligned, aligned_empty
from atenshim._kernels.pool import run_ranges, split_evenly
from atenshim._kernels.tuning import ALIGN_FROM_BYTES, FILL_SHARE_BYTES, FRESH_FROM_BYTES


def fill(array: Array, value: Any) -> None:
    """array[...] = value, for a number or a 0-dim array."""
    if array.nbytes < 2 * FILL_SHARE_BYTES or not array.flags.forc:
        array[...] = value
        return
    items = array.ravel("K")
    run_ranges(
        lambda start, stop: items[start:stop].fill(value), split_evenly(items.size, items.itemsize, FILL_SHARE_BYTES)
    )


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Like np.zeros, but a large array starts on a cache line."""
    size = prod(shape) * dtype.itemsize
    if size < ALIGN_FROM_BYTES:
        return np.zeros(shape, dtype)
    if not 2 * FILL_SHARE_BYTES <= size < FRESH_FROM_BYTES:
        return aligned(np.zeros, shape, dtype)
    array = aligned_empty(shape, dtype)
    fill(array.reshape(-1).view(np.uint8), 0)  # as bytes, which is a memset
    return array
