"""Elementwise calls, in blocks on the pool once they are large."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array, aligned_empty
from atenshim._kernels.formulas import ZERO, Kernel, formula, in_one_pass
from atenshim._kernels.pool import run_ranges, split_evenly
from atenshim._kernels.tuning import ARRANGE_FROM, BLOCK, FORMULA_FROM, PARALLEL_FROM


def map_arrays(kernel: Kernel, operands: Sequence[Any], dtype: np.dtype[Any], out: Array | None = None) -> Array:
    """kernel(*operands) as `dtype`, with broadcasting. Operands are ndarrays or numbers."""
    arrays, size = [], 0
    for operand in operands:
        if type(operand) is np.ndarray:
            arrays.append(operand)
            size = operand.size if operand.size > size else size
    if size >= FORMULA_FROM and (result := in_one_pass(kernel, operands, dtype, out)) is not None:
        return result
    if size >= PARALLEL_FROM and _splits_cleanly(arrays, out):
        return _map_in_blocks(kernel, operands, dtype, out)
    if out is None:
        if not _sets_memory_order(arrays):
            return np.asarray(kernel(*operands), dtype)
        out = np.empty_like(arrays[0], dtype)
    _map_into(kernel, operands, out)
    return out


@formula(lambda input: ZERO if input <= ZERO else input)
def at_least_zero(input: Array) -> Array:
    """NumPy's maximum is vectorised only for two arrays."""
    if input.size < ARRANGE_FROM:
        return np.maximum(input, 0, out=...)
    out = np.zeros_like(input, order="C" if 0 in input.strides else "K")
    return np.maximum(input, out, out=out)


@formula(lambda keep, values: values if keep else ZERO)
def zeroed_unless(keep: Array, values: Array) -> Array:
    """np.where(keep, values, 0) without a branch per element. Multiplying the bits clears NaN and inf too."""
    if values.itemsize > 8:
        return np.where(keep, values, 0)
    result: Array = (values.view(f"u{values.itemsize}") * keep).view(values.dtype)
    return result


@formula(lambda condition, chosen, other: chosen if condition else other)
def select(condition: Array, chosen: Array, other: Array) -> Array:
    """np.where for two arrays of one dtype. NumPy's own mispredicts a branch at each element."""
    if condition.size < ARRANGE_FROM or chosen.itemsize > 8:
        return np.where(condition, chosen, other)
    bits, other_bits = chosen.view(f"u{chosen.itemsize}"), other.view(f"u{chosen.itemsize}")
    result: Array = (condition * (bits ^ other_bits) ^ other_bits).view(chosen.dtype)
    return result


def _map_into(kernel: Kernel, operands: Sequence[Any], out: Array) -> None:
    if type(kernel) is np.ufunc:
        kernel(*operands, out=out, casting="unsafe")
    else:
        out[...] = kernel(*operands)


def _sets_memory_order(arrays: Sequence[Array]) -> bool:
    """Where operands disagree on the order of dims in memory, torch follows the first, and NumPy would go row-major."""
    if len(arrays) < 2 or (first := arrays[0]).ndim < 2 or first.flags.c_contiguous:
        return False
    return 0 not in first.strides and first.shape == np.broadcast(*arrays).shape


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
    sliced = [bool(np.ndim(view)) for view in views]

    def map_block(block: slice) -> None:
        _map_into(
            kernel, [view[block] if cut else view for view, cut in zip(views, sliced, strict=True)], target[block]
        )

    if target.size:
        run_blocks(map_block, len(target), target.size // len(target), cached=type(kernel) is not np.ufunc)
    return result


def run_blocks(task: Callable[[slice], object], rows: int, width: int, cached: bool = True) -> None:
    """Call `task` on slices that cover `rows`, on the pool.

    `cached` slices fit in the cache, and are the same on any number of threads.
    """
    step = max(BLOCK // max(width, 1), 1)
    blocks = -(-rows // step)

    def run_range(start: int, stop: int) -> None:
        for first in range(start, stop) if cached else [start]:
            task(slice(first * step, (first + 1 if cached else stop) * step))

    if rows * width < PARALLEL_FROM:
        run_range(0, blocks)
    else:
        run_ranges(run_range, split_evenly(blocks, step * width, PARALLEL_FROM // 2))
