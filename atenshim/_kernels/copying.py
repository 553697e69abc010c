"""Copies of large arrays, on the pool."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from atenshim._kernels.arrays import Array, aligned_empty
from atenshim._kernels.maps import run_blocks
from atenshim._kernels.pool import run_ranges, split_evenly
from atenshim._kernels.stand_ins import loops_for
from atenshim._kernels.tuning import PARALLEL_FROM


def copy_into(out: Array, source: Array) -> None:
    """out[...] = source, for arrays of one shape that do not overlap."""
    if out.size < PARALLEL_FROM or not out.flags.c_contiguous:
        out[...] = source
    elif source.flags.c_contiguous:
        flat_out, flat_source = out.reshape(-1), source.reshape(-1)
        run_blocks(lambda block: np.copyto(flat_out[block], flat_source[block], "unsafe"), out.size, 1, cached=False)
    elif (
        source.ndim == 2
        and source.flags.f_contiguous
        and source.dtype == out.dtype
        and (loops := loops_for("copying.transpose", out.size, out.dtype))
    ):
        rows, columns = out.shape
        loop = loops.transpose_by_rows if rows >= columns else loops.transpose_by_columns
        run_ranges(loop, split_evenly(max(rows, columns), min(rows, columns)), source.T, out)
    else:
        run_blocks(
            lambda block: np.copyto(out[block], source[block], "unsafe"), len(out), out.size // len(out), cached=False
        )


def contiguous_1d(array: Array) -> Array:
    """1-D and contiguous, which is the one array type that loops are compiled for."""
    if array.flags.c_contiguous:
        return array.reshape(-1)
    copy_into(out := aligned_empty(array.shape, array.dtype), array)
    return out.reshape(-1)


def concatenate_1d(parts: Sequence[Array]) -> Array:
    """np.concatenate for 1-D arrays of one dtype."""
    starts = list(accumulate(map(len, parts), initial=0))
    out = np.empty(starts[-1], parts[0].dtype)
    run_ranges(lambda part, after: np.copyto(out[starts[part] : starts[after]], parts[part]), range(len(starts)))
    return out
