"""Gathering and scattering along the first axis. Callers guarantee that every index is in [0, rows)."""

from math import prod

import numpy as np

from atenshim._kernels.arrays import Array, aligned_empty
from atenshim._kernels.copying import contiguous_1d
from atenshim._kernels.filling import aligned_zeros
from atenshim._kernels.maps import map_arrays
from atenshim._kernels.pool import run_ranges, split_evenly
from atenshim._kernels.tuning import is_tuned
from atenshim.c10.scalar_type import FROM_NUMPY


def upcast_halves(values: Array) -> Array:
    """Halves as float32, in which they accumulate."""
    return values.astype(FROM_NUMPY[values.dtype].opmath.numpy, copy=False) if values.itemsize == 2 else values


def take_rows(values: Array, index: Array) -> Array:
    """values[index]."""
    width = prod(values.shape[1:])
    if not values.flags.c_contiguous:
        if len(index) < len(values):  # ndarray.take would copy all of it first
            return np.ascontiguousarray(values[index])
        values = contiguous_1d(values).reshape(values.shape)
    if values.itemsize not in (4, 8) or not width or not is_tuned(len(index), width=width):
        return values.take(index, axis=0)
    from atenshim._kernels.loops import rows as loops

    bits = f"f{values.itemsize}"  # a copy needs no loop per dtype
    out = aligned_empty((len(index), *values.shape[1:]), values.dtype)
    bounds = split_evenly(len(index), width)
    loop = loops.take if width == 1 else loops.take_wide(width, values.itemsize)
    run_ranges(
        loop, bounds, contiguous_1d(values).view(bits), contiguous_1d(index), width, contiguous_1d(out).view(bits)
    )
    return out


def take_rows_or_zero(values: Array, index: Array) -> Array:
    """`take_rows`, where an index of -1 gives zeros."""
    width = prod(values.shape[1:])
    if width != 1 or values.itemsize not in (4, 8) or not len(values) or not is_tuned(len(index)):
        return np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)]).take(index, axis=0)
    from atenshim._kernels.loops import rows as loops

    out, bits = aligned_empty((len(index), *values.shape[1:]), values.dtype), f"u{values.itemsize}"
    run_ranges(
        loops.take_or_zero,
        split_evenly(len(index)),
        contiguous_1d(values).view(bits),
        index,
        contiguous_1d(out).view(bits),
    )
    return out


def add_rows_into(out: Array, index: Array, values: Array) -> None:
    """out[index[k]] += values[k]. `out` is contiguous and of the values' dtype."""
    width = prod(out.shape[1:])
    if width and is_tuned(len(index), out.dtype, width):
        from atenshim._kernels.loops import rows as loops

        # The parts depend on the sizes alone, never on the threads, so that the bits do not either.
        parts = (
            1
            if len(index) * width < 1 << 18
            else 4
            if len(index) >= 32 * len(out)
            else 1 + (len(index) >= 4 * len(out))
        )
        sums = [out.reshape(-1), *(aligned_empty((out.size,), out.dtype) for _ in range(parts - 1))]
        operands, loop = (
            (contiguous_1d(values), contiguous_1d(index), width),
            loops.add if width == 1 else loops.add_wide(width, out.itemsize),
        )

        def add_part(part: int, _next: int) -> None:
            if part:
                sums[part].fill(0)
            loop(len(index) * part // parts, len(index) * (part + 1) // parts, *operands, sums[part])

        run_ranges(add_part, range(parts + 1))
        for partial in sums[1:]:
            map_arrays(np.add, (sums[0], partial), out.dtype, out=sums[0])
    elif width > 1 and values.size >= max(out.size // 4, 1 << 15) and out.dtype.kind == "f":
        from scipy.sparse import csc_array

        count = len(index)
        scatter = csc_array((np.ones(count, out.dtype), index, np.arange(count + 1)), (len(out), count))
        out += (scatter @ values.reshape(count, width)).reshape(out.shape)
    else:
        combine_rows_into(np.add, out, index, values)


def combine_rows_into(ufunc: np.ufunc, out: Array, index: Array, values: Array) -> None:
    """out[index[k]] = ufunc(out[index[k]], values[k]), in order of k. `out` is contiguous."""
    width = prod(out.shape[1:])
    if width != 1:  # ufunc.at is quick only in one dimension
        index = (index.astype(np.intp)[:, None] * width + np.arange(width)).reshape(-1)
    ufunc.at(out.reshape(-1), index, values.reshape(-1))


def add_rows(values: Array, index: Array, rows: int) -> Array:
    """Row i of the result is the sum of the values whose index is i. Bools merge by `or`."""
    wide = upcast_halves(values)
    out = aligned_zeros((rows, *values.shape[1:]), wide.dtype)
    add_rows_into(out, index, wide)
    return out.astype(values.dtype, copy=False)


def extreme_rows(values: Array, index: Array, rows: int, largest: bool) -> Array:
    """Row i of the result is the largest or smallest of the values whose index is i, of which it has some."""
    wide, width = upcast_halves(values), prod(values.shape[1:])
    out = np.empty((rows, *values.shape[1:]), wide.dtype)
    if is_tuned(len(index), wide.dtype, width):
        from atenshim._kernels.loops import extremes as loops

        out.fill(-np.inf if largest else np.inf)
        loops.keep_extremes(contiguous_1d(wide), contiguous_1d(index), width, largest, out.reshape(-1))
    else:
        out[index] = wide
        combine_rows_into(np.maximum if largest else np.minimum, out, index, wide)
    return out.astype(values.dtype, copy=False)


def place_rows(values: Array, index: Array, rows: int) -> Array:
    """`add_rows` for an index without repeats."""
    out = np.zeros((rows, *values.shape[1:]), values.dtype)
    out[index] = values
    return out
