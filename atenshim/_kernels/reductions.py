"""Reductions along axes, arranged so that NumPy's inner loop is always long.

NumPy pays some 30 ns for each run of its inner loop, which swamps a short row, and it adds pairwise only along the
innermost axis, so that a float32 sum down a million rows drifts.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array, aligned_empty
from atenshim._kernels.copying import contiguous_1d
from atenshim._kernels.maps import run_blocks
from atenshim._kernels.pool import run_ranges, split_evenly
from atenshim._kernels.stand_ins import loops_for
from atenshim._kernels.tuning import (
    ARRANGE_FROM,
    FLOATS,
    LIGHT_GRAIN,
    SHORT_ROW,
    TREE_FAN,
    TREE_FROM,
    TREE_PIECE,
    TREE_RUN,
)

_LANES = 8  # a shorter row does not fill a vector


def reduce(ufunc: np.ufunc, array: Array, axes: tuple[int, ...], dtype: np.dtype[Any], keepdims: bool) -> Array:
    """ufunc.reduce over sorted axes, as a new contiguous array."""
    is_one_run = len(axes) == array.ndim and array.size <= TREE_PIECE and array.flags.c_contiguous
    if array.size <= ARRANGE_FROM or not axes or (is_one_run and array.dtype == dtype):
        return np.asarray(ufunc.reduce(array, axes, dtype, keepdims=keepdims), order="C")
    memory_order = sorted(range(array.ndim), key=lambda axis: -array.strides[axis])
    work, stop = array.transpose(memory_order), array.ndim
    while stop:  # each run of neighbouring axes is one reduction
        start = stop
        while start and memory_order[start - 1] in axes:
            start -= 1
        if start < stop:
            shape = (*work.shape[:start], *[1] * (stop - start), *work.shape[stop:])
            work = _reduce_middle(ufunc, _cube(work, start, stop), dtype).reshape(shape)
        stop = max(start - 1, 0)
    result = np.asarray(work.transpose([memory_order.index(axis) for axis in range(array.ndim)]), order="C")
    return result if keepdims else result.squeeze(axes)


def accumulate(ufunc: np.ufunc, array: Array, axis: int, wide: np.dtype[Any]) -> Array:
    """ufunc.accumulate in `wide`, as a new contiguous array of the input's dtype."""
    if (
        ufunc is np.add
        and array.ndim == 1
        and wide == np.float64
        and (loops := loops_for("reductions.running_sum", len(array), array.dtype))
    ):
        loops.running_sum(contiguous_1d(array), out := np.empty(len(array), array.dtype))
        return out
    return np.ascontiguousarray(ufunc.accumulate(array, axis, wide), array.dtype)


def _cube(array: Array, start: int, stop: int) -> Array:
    shape = array.shape
    return array.reshape(prod(shape[:start]), prod(shape[start:stop]), prod(shape[stop:]))


def _reduce_middle(ufunc: np.ufunc, cube: Array, dtype: np.dtype[Any]) -> Array:
    outer, length, inner = cube.shape
    fan = TREE_PIECE if inner == 1 else TREE_FAN
    if length >= (TREE_FROM if inner > SHORT_ROW else 2 * fan):
        # A tree: reduce groups of rows, then their results with what is left over.
        side_by_side = 1 if inner == 1 else max(min(TREE_RUN // inner, length // (2 * fan)), 1)
        whole = length - length % (fan * side_by_side)
        groups = _reduce_middle(ufunc, cube[:, :whole].reshape(-1, fan, side_by_side * inner), dtype)
        rest = np.concatenate([groups.reshape(outer, -1, inner), cube[:, whole:]], 1, dtype=dtype, casting="unsafe")
        return _reduce_middle(ufunc, rest, dtype)
    out = np.empty((outer, 1, inner), dtype)
    is_float_rows = inner == 1 and cube.dtype == dtype and dtype in FLOATS
    if is_float_rows and ufunc is np.add:
        _sum_rows(cube[:, :, 0], out.reshape(-1))
    elif is_float_rows and ufunc in (np.maximum, np.minimum) and length >= _LANES:
        _extreme_of_rows(cube[:, :, 0], ufunc is np.maximum, out.reshape(-1))
    else:
        _map_cubes(lambda axis, block, out: ufunc.reduce(block, axis, dtype, out, keepdims=True), [cube], out)
    return out


def _sum_rows(rows: Array, out: Array) -> None:
    count, length = rows.shape

    def in_order(block: slice) -> None:
        np.add(rows[block, 0], 0, out=out[block])
        for column in rows[block].T[1:]:
            out[block] += column

    if length < _LANES:
        if rows.flags.c_contiguous and (loops := loops_for("reductions.sum_rows", count, rows.dtype, length)):
            run_ranges(loops.sum_rows(length), split_evenly(count, length, LIGHT_GRAIN), rows.reshape(-1), out)
        else:
            run_blocks(in_order, count, length)
    elif length <= 2 * TREE_FAN:  # einsum sums quicker than pairwise, and as well when this short
        run_blocks(lambda block: np.einsum("ij->i", rows[block], out=out[block]), count, length)
    elif length == TREE_PIECE:
        pieces = rows.reshape(count, -1, 2 * TREE_FAN)
        run_blocks(lambda block: np.einsum("ijk->ij", pieces[block]).sum(1, out=out[block]), count, length, False)
    else:
        run_blocks(lambda block: rows[block].sum(1, out=out[block]), count, length)


def _extreme_of_rows(rows: Array, largest: bool, out: Array) -> None:
    count, length = rows.shape

    def by_columns(block: slice) -> None:
        (np.maximum if largest else np.minimum).reduce(rows[block].T.copy(), out=out[block])

    def by_position(block: slice) -> None:  # NumPy finds where an extreme is several times quicker than what it is
        own = rows[block]
        out[block] = own[np.arange(len(own)), own.argmax(1) if largest else own.argmin(1)]

    if rows.flags.c_contiguous and (loops := loops_for("reductions.extreme_of_rows", rows.size, rows.dtype)):
        bounds = split_evenly(count, length, LIGHT_GRAIN)
        run_ranges(loops.extreme_of_rows, bounds, rows.reshape(-1), length, largest, out)
    else:
        run_blocks(by_columns if length <= SHORT_ROW else by_position, count, length)
    out += 0  # which of 0.0 and -0.0 wins depends on the way, so neither does


def map_lanes(kernel: Callable[..., object], arrays: Sequence[Array], axis: int) -> Array:
    """What `kernel(axis, *arrays, out)` writes, where it treats each lane along the axis by itself."""
    out = aligned_empty(arrays[0].shape, arrays[0].dtype)
    if out.size <= ARRANGE_FROM:
        kernel(axis, *arrays, out)
    else:
        _map_cubes(kernel, [_cube(array, axis, axis + 1) for array in arrays], _cube(out, axis, axis + 1))
    return out


def reduce_lanes(ufunc: np.ufunc, block: Array, axis: int) -> Array:
    """`reduce` with keepdims, for what a kernel of `map_lanes` is given."""
    if block.size > ARRANGE_FROM and axis == 1 and block.flags.c_contiguous:
        return _reduce_middle(ufunc, block, block.dtype)
    return reduce(ufunc, block, (axis,), block.dtype, True)


def _map_cubes(kernel: Callable[..., object], cubes: Sequence[Array], out: Array) -> None:
    outer, length, inner = cubes[0].shape

    def as_stored(rows: slice) -> None:
        kernel(1, *(cube[rows] for cube in cubes), out[rows])

    def turned(rows: slice) -> None:
        target = out[rows].transpose(1, 2, 0)
        kernel(
            0, *(cube[rows].transpose(1, 2, 0).copy() for cube in cubes), result := np.empty(target.shape, out.dtype)
        )
        target[...] = result

    run_blocks(turned if length * inner <= SHORT_ROW else as_stored, outer, length * inner)
