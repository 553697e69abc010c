"""Gathering and scattering along the first axis. Callers guarantee that every index is in [0, rows)."""

from math import prod

import numpy as np

from atenshim._kernels.arrays import Array, aligned_empty, index_type
from atenshim._kernels.copying import contiguous_1d
from atenshim._kernels.filling import aligned_zeros
from atenshim._kernels.pool import get_num_threads, run_ranges, split_evenly
from atenshim._kernels.stand_ins import loops_for
from atenshim._kernels.tuning import FLOATS, GRAIN, SCATTER_BY_PRODUCT_FROM
from atenshim.c10.scalar_type import FROM_NUMPY

_AS_ONE = {4: "f4", 8: "f8", 16: "c16"}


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
    # A copy needs no loop per dtype, and a row of up to 16 bytes moves as one number.
    bits, width = (
        (whole, 1) if (whole := _AS_ONE.get(width * values.itemsize)) else (_AS_ONE.get(values.itemsize), width)
    )
    kernel = "rows.take" if width == 1 else "rows.take_wide"
    if not bits or (width > 1 and bits == "c16") or not (loops := loops_for(kernel, len(index), None, width)):
        return values.take(index, axis=0)
    out = aligned_empty((len(index), *values.shape[1:]), values.dtype)
    loop = loops.take if width == 1 else loops.take_wide(width, values.itemsize)
    operands = (values.reshape(-1).view(bits), contiguous_1d(index), width, out.reshape(-1).view(bits))
    run_ranges(loop, split_evenly(len(index), 1 + width // 4), *operands)
    return out


def put_rows(out: Array, index: Array, values: Array) -> None:
    """out[index] = values, for an index without repeats and values of the dtype of `out`."""
    width = prod(out.shape[1:])
    kernel = "rows.put" if width == 1 else "rows.put_wide"
    if out.flags.c_contiguous and (loops := loops_for(kernel, len(index), out.dtype, width)):
        operands = (contiguous_1d(values), contiguous_1d(index), width, out.reshape(-1))
        loop = loops.put if width == 1 else loops.put_wide(width, out.itemsize)
        run_ranges(loop, split_evenly(len(index), 1 + width // 4), *operands)
    else:
        out[index] = values


def take_rows_or_zero(values: Array, index: Array) -> Array:
    """`take_rows`, where an index of -1 gives zeros."""
    width = prod(values.shape[1:])
    if (
        width != 1
        or values.itemsize not in (4, 8)
        or not len(values)
        or not (loops := loops_for("rows.take_or_zero", len(index)))
    ):
        return np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)]).take(index, axis=0)
    out, bits = aligned_empty((len(index), *values.shape[1:]), values.dtype), f"u{values.itemsize}"
    run_ranges(
        loops.take_or_zero,
        split_evenly(len(index)),
        contiguous_1d(values).view(bits),
        contiguous_1d(index),
        contiguous_1d(out).view(bits),
    )
    return out


def add_rows_into(out: Array, index: Array, values: Array) -> None:
    """out[index[k]] += values[k], in order of k. `out` is contiguous and of the values' dtype."""
    width = prod(out.shape[1:])
    if width == 1 and (loops := loops_for("rows.add", len(index), out.dtype)):
        loops.add(contiguous_1d(values), contiguous_1d(index), out.reshape(-1))
    elif width > 1 and (loops := loops_for("rows.add_wide", len(index), out.dtype, width)):
        # Each thread reads the whole index for its own rows of `out`, which only rows of a cache line or more repay.
        parts = 1 if width * out.itemsize < 64 else min(get_num_threads(), 1 + values.size // (16 * GRAIN))
        operands = (contiguous_1d(values), contiguous_1d(index), width, out.reshape(-1))
        sample = np.sort(index[:: 1 + len(index) // 256]) if parts > 1 else index  # to share a skewed index evenly
        bounds = [0, *(int(sample[len(sample) * part // parts]) for part in range(1, parts)), len(out)]
        run_ranges(loops.add_wide(width, out.itemsize), bounds, *operands)
    elif width > 1 and values.size >= max(out.size // 4, SCATTER_BY_PRODUCT_FROM) and out.dtype in FLOATS:
        _add_by_product(out.reshape(-1, width), index, values.reshape(-1, width))
    else:
        _apply_at(np.add, out, index, values)


def _add_by_product(out: Array, index: Array, values: Array) -> None:
    from scipy.sparse import csc_array

    bits = out.view(f"i{out.itemsize}")
    if (lowest := bits.min()) == np.iinfo(bits.dtype).min:  # -0.0, which a sum that starts at 0.0 would lose
        return _apply_at(np.add, out, index, values)
    if lowest or bits.max():  # what `out` holds is each row's first term
        index, values = np.concatenate([np.arange(len(out)), index]), np.concatenate([out, values])
    steps = np.arange(len(index) + 1, dtype=np.promote_types(index.dtype, index_type(len(index))))
    return np.copyto(out, csc_array((np.ones(len(index), out.dtype), index, steps), (len(out), len(index))) @ values)


def _apply_at(ufunc: np.ufunc, out: Array, index: Array, values: Array) -> None:
    width = prod(out.shape[1:])
    if width != 1:  # ufunc.at is quick only in one dimension
        index = (index.astype(np.intp)[:, None] * width + np.arange(width)).reshape(-1)
    ufunc.at(out.reshape(-1), index, values.reshape(-1))


def combine_rows_into(ufunc: np.ufunc, out: Array, index: Array, values: Array) -> None:
    """out[index[k]] = ufunc(out[index[k]], values[k]), in order of k. `out` is contiguous."""
    width = prod(out.shape[1:])
    if ufunc is np.add:
        add_rows_into(out, index, values)
    elif ufunc is not np.multiply and (loops := loops_for("extremes.keep_extremes", len(index), out.dtype, width)):
        loops.keep_extremes(contiguous_1d(values), contiguous_1d(index), width, ufunc is np.maximum, out.reshape(-1))
    else:
        _apply_at(ufunc, out, index, values)


def add_rows(values: Array, index: Array, rows: int) -> Array:
    """Row i of the result is the sum of the values whose index is i. Bools merge by `or`."""
    wide = upcast_halves(values)
    out = aligned_zeros((rows, *values.shape[1:]), wide.dtype)
    add_rows_into(out, index, wide)
    return out.astype(values.dtype, copy=False)


def extreme_rows(values: Array, index: Array, rows: int, largest: bool) -> Array:
    """Row i of the result is the largest or smallest of the values whose index is i, of which it has some."""
    wide = upcast_halves(values)
    out = np.empty((rows, *values.shape[1:]), wide.dtype)
    if wide.dtype.kind == "f":
        out.fill(-np.inf if largest else np.inf)
    else:
        out[index] = wide
    combine_rows_into(np.maximum if largest else np.minimum, out, index, wide)
    return out.astype(values.dtype, copy=False)


def place_rows(values: Array, index: Array, rows: int) -> Array:
    """`add_rows` for an index without repeats."""
    out = np.zeros((rows, *values.shape[1:]), values.dtype)
    out[index] = values
    return out
