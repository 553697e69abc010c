"""Reductions along axes, arranged so that NumPy's inner loop is always long.

NumPy pays some 30 ns for each run of its inner loop, which swamps a short row, and it adds pairwise only along the
innermost axis, so that a float32 sum down a million rows drifts.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.copying import contiguous_1d
from atenshim._kernels.maps import run_blocks
from atenshim._kernels.stand_ins import loops_for
from atenshim._kernels.tuning import ARRANGE_FROM, SHORT_ROW, TREE_FAN, TREE_FROM, TREE_PIECE, TREE_RUN


def reduce(ufunc: np.ufunc, array: Array, axes: tuple[int, ...], dtype: np.dtype[Any], keepdims: bool) -> Array:
    """ufunc.reduce over sorted axes, as a new contiguous array."""
    if array.size <= ARRANGE_FROM or not axes:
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
    fan, side_by_side = (
        (TREE_PIECE, 1) if inner == 1 else (TREE_FAN, max(min(TREE_RUN // inner, length // (2 * TREE_FAN)), 1))
    )
    if length >= (
        TREE_FROM if inner > SHORT_ROW else 2 * fan
    ):  # a tree: reduce groups of rows, then their results with what is left over
        whole = length - length % (fan * side_by_side)
        groups = _reduce_middle(ufunc, cube[:, :whole].reshape(-1, fan, side_by_side * inner), dtype)
        rest = np.concatenate([groups.reshape(outer, -1, inner), cube[:, whole:]], 1, dtype=dtype, casting="unsafe")
        return _reduce_middle(ufunc, rest, dtype)
    out = np.empty((outer, 1, inner), dtype)
    if ufunc is np.add and inner == 1 and length <= TREE_FAN * 2 and cube.dtype == dtype and dtype.kind == "f":
        run_blocks(lambda rows: np.einsum("ij->i", cube[rows, :, 0], out=out[rows, 0, 0]), outer, length)
    elif ufunc is np.add and inner == 1 and length == TREE_PIECE and cube.dtype == dtype and dtype.kind == "f":
        rows = cube.reshape(outer, -1, 2 * TREE_FAN)  # einsum sums quicker than pairwise, and as well when this short
        run_blocks(lambda block: np.einsum("ijk->ij", rows[block]).sum(1, out=out[block, 0, 0]), outer, length, False)
    else:
        _map_cubes(lambda axis, block: ufunc.reduce(block, axis, dtype, keepdims=True), [cube], out)
    return out


def map_lanes(kernel: Callable[..., Array], arrays: Sequence[Array], axis: int) -> Array:
    """`kernel(axis, *arrays)`, for a kernel that treats each lane along the axis by itself and keeps the shape."""
    first = arrays[0]
    if first.size <= ARRANGE_FROM:
        return np.asarray(kernel(axis, *arrays), order="C")
    out = np.empty(first.shape, first.dtype)
    _map_cubes(kernel, [_cube(array, axis, axis + 1) for array in arrays], _cube(out, axis, axis + 1))
    return out


def _map_cubes(kernel: Callable[..., Array], cubes: Sequence[Array], out: Array) -> None:
    outer, length, inner = cubes[0].shape

    def as_stored(rows: slice) -> None:
        out[rows] = kernel(1, *(cube[rows] for cube in cubes))

    def turned(rows: slice) -> None:
        out[rows] = kernel(0, *(cube[rows].transpose(1, 2, 0).copy() for cube in cubes)).transpose(2, 0, 1)

    run_blocks(turned if length * inner <= SHORT_ROW else as_stored, outer, length * inner)
