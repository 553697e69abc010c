"""The union and the intersection of two CSR structures with sorted, distinct columns."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from atenshim._kernels.arrays import Array, index_type
from atenshim._kernels.copying import concatenate_1d, contiguous_1d
from atenshim._kernels.ordering import expand_pointers, find, runs
from atenshim._kernels.pool import run_ranges, split_by_entries
from atenshim._kernels.rows import place_rows, take_rows_or_zero
from atenshim._kernels.tuning import SCIPY_FROM, is_tuned


class Side(NamedTuple):
    pointers: Array
    columns: Array
    payload: Array  # a 4- or 8-byte item per entry, of one size on both sides


def merge(a: Side, b: Side, span: int, union: bool) -> tuple[Array, Array, Array, Array]:
    """Pointers, columns, and either side's payload at each entry, or zero.

    Columns are below `span`. A span of 0 says that they also increase from row to row.
    """
    if is_tuned(len(a.columns) + len(b.columns)):
        return _merge_in_loops(a, b, union)
    if span and SCIPY_FROM <= len(a.columns) + len(b.columns) < 2**31:
        return _merge_in_scipy(a, b, span, union)
    keys_a, keys_b = (
        expand_pointers(side.pointers) * np.int64(span) + side.columns if span else side.columns for side in (a, b)
    )
    if union:
        keys = np.concatenate([keys_a, keys_b])
        keys.sort()
        keys = runs(keys)[0]
        left, right = (
            place_rows(side.payload, keys.searchsorted(own), len(keys)) for side, own in ((a, keys_a), (b, keys_b))
        )
    else:
        in_a, in_b = find(keys_b, keys_a)
        keys, left, right = keys_a[in_a], a.payload[in_a], b.payload[in_b]
    if not span:
        return a.pointers[:0], keys, left, right
    return keys.searchsorted(np.arange(len(a.pointers)) * span), keys % span, left, right


def _merge_in_scipy(a: Side, b: Side, span: int, union: bool) -> tuple[Array, Array, Array, Array]:
    """SciPy drops zeros, so it adds the entries' numbers, from 1: one side's in the low half and one's in the high."""
    from scipy.sparse import csr_array

    left, right = (
        csr_array(
            (np.arange(1, len(side.columns) + 1) << shift, side.columns, side.pointers), (len(a.pointers) - 1, span)
        )
        for side, shift in ((a, 0), (b, 32))
    )
    both = left + right
    pointers, columns, in_a, in_b = both.indptr, both.indices, (both.data & 0xFFFFFFFF) - 1, (both.data >> 32) - 1
    if not union:
        shared = ((in_a | in_b) >= 0).nonzero()[0]
        return shared.searchsorted(pointers), columns[shared], a.payload[in_a[shared]], b.payload[in_b[shared]]
    return pointers, columns, take_rows_or_zero(a.payload, in_a), take_rows_or_zero(b.payload, in_b)


def _merge_in_loops(a: Side, b: Side, union: bool) -> tuple[Array, Array, Array, Array]:
    """Each range of rows fills the room that it could at most need, and the filled parts are then joined."""
    from atenshim._kernels.loops import merging as loops

    positions, bits = index_type(len(a.columns) + len(b.columns)), f"u{a.payload.itemsize}"
    a_arrays, b_arrays = (
        (side.pointers.astype(positions, copy=False), side.columns, contiguous_1d(side.payload).view(bits))
        for side in (a, b)
    )
    both = a_arrays[0] + b_arrays[0]
    room, bounds, ends = both if union else a_arrays[0], split_by_entries(both), np.zeros_like(both)
    outputs = [np.empty(room[-1], dtype) for dtype in (a.columns.dtype, bits, bits)]
    run_ranges(loops.unite if union else loops.intersect, bounds, a_arrays, b_arrays, ends, tuple(outputs))
    parts, total = [], 0
    for start, stop in pairwise(bounds):
        if start < stop:
            parts.append(slice(room[start], ends[stop]))
            ends[start + 1 : stop + 1] -= room[start] - total
            total = ends[stop]
    columns, left, right = (concatenate_1d([output[part] for part in parts or [slice(0)]]) for output in outputs)
    return ends, columns, left.view(a.payload.dtype), right.view(b.payload.dtype)
