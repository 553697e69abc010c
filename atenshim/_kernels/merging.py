"""The union and the intersection of two CSR structures with sorted, distinct columns."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from atenshim._kernels.arrays import Array, index_type
from atenshim._kernels.copying import concatenate_1d, contiguous_1d
from atenshim._kernels.csr import Csr
from atenshim._kernels.ordering import find, runs
from atenshim._kernels.pool import run_ranges, split_by_entries
from atenshim._kernels.rows import place_rows
from atenshim._kernels.stand_ins import loops_for
from atenshim._kernels.tuning import SCIPY_FROM

Payloads = tuple[Array, Array]  # a 4- or 8-byte item per entry, of one size on both sides


class Merged(NamedTuple):
    """`left` and `right` are either side's payload at each entry, or zero."""

    pointers: Array
    columns: Array
    left: Array
    right: Array


def merge(a: Csr, b: Csr, payloads: Payloads, union: bool) -> Merged:
    """The union of two structures of one shape, or else their intersection."""
    count = len(a.columns) + len(b.columns)
    if loops := loops_for("merging.unite" if union else "merging.intersect", count):
        return _in_loops(loops, a, b, payloads, union)
    return (_in_scipy if SCIPY_FROM <= count < 2**31 else _by_sorting)(a, b, payloads, union)


def _by_sorting(a: Csr, b: Csr, payloads: Payloads, union: bool) -> Merged:
    rows, span = a.shape
    keys_a, keys_b = (side.columns if rows == 1 else side.rows * np.int64(span) + side.columns for side in (a, b))
    if union:
        keys = np.concatenate([keys_a, keys_b])
        keys.sort()
        keys = runs(keys)[0]
        left = place_rows(payloads[0], keys.searchsorted(keys_a), len(keys))
        right = place_rows(payloads[1], keys.searchsorted(keys_b), len(keys))
    else:
        in_a, in_b = find(keys_b, keys_a)
        keys, left, right = keys_a[in_a], payloads[0][in_a], payloads[1][in_b]
    if rows == 1:
        return Merged(np.array([0, len(keys)]), keys, left, right)
    return Merged(keys.searchsorted(np.arange(rows + 1) * span), keys % max(span, 1), left, right)


def _in_scipy(a: Csr, b: Csr, payloads: Payloads, union: bool) -> Merged:
    """SciPy adds one side's bits in the low half of a word to the other's in the high half.

    It drops zeros, so a payload that has any, or that is too wide, sends its entries' numbers instead, from 1.
    """
    is_direct = all(payload.itemsize == 4 and payload.view(np.uint32).min(initial=1) for payload in payloads)
    low, high = (
        payload.view(np.uint32).astype(np.uint64) if is_direct else np.arange(1, len(payload) + 1, dtype=np.uint64)
        for payload in payloads
    )
    both = a.scipy(low) + b.scipy(np.left_shift(high, 32, out=high))
    pointers, columns = both.indptr, both.indices
    halves = [both.data.astype(np.uint32), (both.data >> 32).astype(np.uint32)]
    if not union:
        shared = np.logical_and(halves[0], halves[1]).nonzero()[0]
        pointers, columns = shared.searchsorted(pointers), columns.take(shared)
        halves = [half.take(shared) for half in halves]
    left, right = (
        half.view(payload.dtype) if is_direct else np.concatenate([np.zeros(1, payload.dtype), payload]).take(half)
        for payload, half in zip(payloads, halves, strict=True)
    )
    return Merged(pointers, columns, left, right)


def _in_loops(loops: Any, a: Csr, b: Csr, payloads: Payloads, union: bool) -> Merged:
    """Each range of rows fills the room that it could at most need, and the filled parts are then joined."""
    positions, bits = index_type(len(a.columns) + len(b.columns)), f"u{payloads[0].itemsize}"
    a_arrays, b_arrays = (
        (side.pointers.astype(positions, copy=False), side.columns, contiguous_1d(payload).view(bits))
        for side, payload in zip((a, b), payloads, strict=True)
    )
    both = a_arrays[0] + b_arrays[0]
    room, bounds, ends = both if union else a_arrays[0], split_by_entries(both, 2), np.zeros(len(both), positions)
    outputs = [np.empty(room[-1], dtype) for dtype in (a.columns.dtype, bits, bits)]
    run_ranges(loops.unite if union else loops.intersect, bounds, a_arrays, b_arrays, ends, tuple(outputs))
    if len(bounds) == 2:
        for output in outputs:
            output.resize(ends[-1], refcheck=False)  # gives back the spare room, and copies nothing
    else:
        outputs = _joined(outputs, room, bounds, ends)
    columns, left, right = outputs
    return Merged(ends, columns, left.view(payloads[0].dtype), right.view(payloads[1].dtype))


def _joined(outputs: list[Array], room: Array, bounds: list[int], ends: Array) -> list[Array]:
    """Each output without the gaps between its ranges. `ends` is moved to match."""
    parts, total = [], 0
    for start, stop in pairwise(bounds):
        if start < stop:
            parts.append(slice(room[start], ends[stop]))
            ends[start + 1 : stop + 1] -= room[start] - total
            total = ends[stop]
    return [concatenate_1d([output[part] for part in parts]) for output in outputs]
