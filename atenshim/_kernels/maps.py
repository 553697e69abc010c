"""Elementwise calls, in blocks on the pool once they are large."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array, aligned_empty
from atenshim._kernels.pool import run_ranges, split_evenly

Kernel = Callable[..., Any]

PARALLEL_FROM = 1 << 18
_BLOCK = 1 << 16  # elements: a composite kernel's temporaries stay in cache


def map_arrays(kernel: Kernel, operands: Sequence[Any], dtype: np.dtype[Any], out: Array | None = None) -> Array:
    """kernel(*operands) as `dtype`, with broadcasting. Operands are ndarrays or numbers."""
    arrays = [operand for operand in operands if type(operand) is np.ndarray]
    for array in arrays:
        if array.size >= PARALLEL_FROM and _splits_cleanly(arrays, out):
            return _map_in_blocks(kernel, operands, dtype, out)
    if out is None:
        return np.asarray(kernel(*operands), dtype)
    _map_into(kernel, operands, out)
    return out


def zeroed_unless(keep: Array, values: Array) -> Array:
    """np.where(keep, values, 0) without a branch per element. Multiplying the bits clears NaN and inf too."""
    if values.itemsize > 8:
        return np.where(keep, values, 0)
    result: Array = (values.view(f"u{values.itemsize}") * keep).view(values.dtype)
    return result


def _map_into(kernel: Kernel, operands: Sequence[Any], out: Array) -> None:
    if type(kernel) is np.ufunc:
        kernel(*operands, out=out, casting="unsafe")
    else:
        out[...] = kernel(*operands)


def _splits_cleanly(arrays: Sequence[Array], out: Array | None) -> bool:
    if out is not None:
        return all(array is out or not np.may_share_memory(array, out) for array in arrays)
    return all(array.flags.c_contiguous or 0 in array.strides for array in arrays)  # else keep the memory order


def _map_in_blocks(kernel: Kernel, operands: Sequence[Any], dtype: np.dtype[Any], out: Array | None) -> Array:
    result = aligned_empty(np.broadcast(*operands).shape, dtype) if out is None else out
    views = [np.broadcast_to(operand, result.shape) if np.ndim(operand) else operand for operand in operands]
    target = result
    if result.flags.c_contiguous and all(not np.ndim(view) or view.flags.c_contiguous for view in views):
        target, *views = (view.reshape(-1) if np.ndim(view) else view for view in (result, *views))
    if not target.size:
        return result
    width = target.size // len(target)
    step = len(target) if type(kernel) is np.ufunc else max(_BLOCK // width, 1)
    sliced = [bool(np.ndim(view)) for view in views]

    def map_range(start: int, stop: int) -> None:
        for first in range(start, stop, step):
            block = slice(first, min(first + step, stop))
            _map_into(
                kernel, [view[block] if cut else view for view, cut in zip(views, sliced, strict=True)], target[block]
            )

    run_ranges(map_range, split_evenly(len(target), width, PARALLEL_FROM // 2))
    return result
