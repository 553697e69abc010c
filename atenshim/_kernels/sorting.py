"""Ordering the lanes along an array's last axis as torch does: NaN is the largest value, and ties keep their order."""

from collections.abc import Callable

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.maps import run_blocks
from atenshim._kernels.rows import upcast_halves
from atenshim._kernels.tuning import ARRANGE_FROM, PARTITION_FROM


def _ranks(values: Array) -> Array:
    """Integers in the order of the values."""
    values = upcast_halves(values)
    if values.dtype.kind != "f":
        return values.view(np.uint8) if values.dtype.kind == "b" else values
    bits = (values + 0).view(f"i{values.itemsize}")  # adding zero makes -0.0 equal to 0.0
    largest = np.iinfo(bits.dtype).max
    bits ^= (bits >> (8 * bits.itemsize - 1)) & largest
    bits[np.isnan(values)] = largest
    return bits


def _stable_order(values: Array, descending: bool) -> Array:
    ranks = ~_ranks(values) if descending else _ranks(values)
    if ranks.size <= ARRANGE_FROM or ranks.itemsize <= 2 or ranks.dtype == np.uint64:
        return ranks.argsort(kind="stable")
    # NumPy's unstable sorts are vectorised and its stable ones are not. Where it fits, the position breaks ties.
    length, lowest = ranks.shape[-1], int(ranks.min())
    position_bits = length.bit_length()
    if (int(ranks.max()) - lowest).bit_length() + position_bits > 63:
        order = ranks.argsort()
        ordered = np.take_along_axis(ranks, order, -1)
        return ranks.argsort(kind="stable") if (ordered[..., 1:] == ordered[..., :-1]).any() else order
    packed: Array = np.subtract(ranks, lowest, dtype=np.int64)
    packed <<= position_bits
    packed |= np.arange(length)
    packed.sort()
    packed &= (1 << position_bits) - 1
    return packed


def _for_lanes(find: Callable[[Array], Array], values: Array, count: int) -> Array:
    """The `count` positions that `find` picks in each lane."""
    out = np.empty((*values.shape[:-1], count), np.int64)
    if out.size:
        lanes, positions = values.reshape(-1, values.shape[-1]), out.reshape(-1, count)
        run_blocks(lambda rows: np.copyto(positions[rows], find(lanes[rows])), *lanes.shape)
    return out


def stable_order(values: Array, descending: bool = False) -> Array:
    return _for_lanes(lambda lanes: _stable_order(lanes, descending), values, values.shape[-1])


def top_positions(values: Array, count: int, largest: bool) -> Array:
    """Where the `count` most extreme values are, the most extreme first."""
    length = values.shape[-1]

    def find(lanes: Array) -> Array:
        if length < PARTITION_FROM or 2 * count >= length:
            return _stable_order(lanes, largest)[:, :count]
        parted = upcast_halves(lanes).argpartition(length - count if largest else count - 1)
        chosen = np.sort(parted[:, -count:] if largest else parted[:, :count])
        return np.take_along_axis(chosen, _stable_order(np.take_along_axis(lanes, chosen, -1), largest), -1)

    return _for_lanes(find, values, count)


def top_of_runs(values: Array, starts: Array, sizes: Array, counts: Array, largest: bool) -> Array:
    """`top_positions` in runs of `values`, end to end. Runs of one size have one count, and are done together."""
    ends, order = counts.cumsum(), sizes.argsort(kind="stable")
    out = np.empty(counts.sum(), np.int64)
    for runs in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1) if len(order) else ():
        size, count, firsts = int(sizes[runs[0]]), int(counts[runs[0]]), starts[runs]
        lanes = np.lib.stride_tricks.sliding_window_view(values, size)[firsts]
        out[ends[runs, None] - np.arange(count, 0, -1)] = top_positions(lanes, count, largest) + firsts[:, None]
    return out
