"""Sorting and grouping of non-negative integer keys."""

import numpy as np

from atenshim._kernels.arrays import Array, index_type
from atenshim._kernels.rows import take_rows
from atenshim._kernels.tuning import is_tuned

_PACK_FROM = 512


def is_increasing(keys: Array, strictly: bool = True) -> bool:
    return not np.count_nonzero(keys[1:] <= keys[:-1] if strictly else keys[1:] < keys[:-1])


def sort_keys(keys: Array, bound: int) -> tuple[Array, Array]:
    """The keys, all below `bound`, in order, and the stable permutation that puts them so."""
    position_bits = len(keys).bit_length()
    if len(keys) < _PACK_FROM or bound.bit_length() + position_bits > 63:
        order = keys.argsort(kind="stable")
        return keys[order], order
    # NumPy's plain sort is vectorised and its stable argsort is not, so the position rides in the low bits.
    packed = np.left_shift(keys, position_bits, dtype=np.int64)
    packed |= np.arange(len(keys))
    packed.sort()
    order = np.empty(len(keys), index_type(len(keys)))
    np.bitwise_and(packed, (1 << position_bits) - 1, out=order, casting="unsafe")
    packed >>= position_bits
    return packed, order


def runs(sorted_keys: Array) -> tuple[Array, Array | None]:
    """The distinct keys, and each key's position among them, or None if no key repeats."""
    is_first = np.empty(len(sorted_keys), bool)
    is_first[:1] = True
    np.not_equal(sorted_keys[1:], sorted_keys[:-1], out=is_first[1:])
    if np.count_nonzero(is_first) == len(sorted_keys):
        return sorted_keys, None
    distinct = sorted_keys[is_first]
    is_first[0] = False
    return distinct, is_first.cumsum(dtype=index_type(len(sorted_keys)))


def factorize(keys: Array, bound: int) -> tuple[Array, Array, Array]:
    """The distinct keys in order, each key's position among them, and how often each occurs."""
    if bound <= 4 * len(keys):
        pointers = count_pointers(keys, bound)
        counts = pointers[1:] - pointers[:-1]
        distinct = counts.nonzero()[0]
        if len(distinct) == bound:
            return distinct, keys, counts
        return distinct, take_rows((counts > 0).cumsum(dtype=index_type(bound)) - 1, keys), counts[distinct]
    ordered, order = sort_keys(keys, bound)
    distinct, run = runs(ordered)
    positions = np.empty(len(keys), index_type(len(keys)))
    positions[order] = np.arange(len(keys)) if run is None else run
    return distinct, positions, np.ones(len(keys), np.intp) if run is None else np.bincount(run)


def find(sorted_keys: Array, wanted: Array) -> tuple[Array, Array]:
    """Which of `wanted` are among the distinct `sorted_keys`, and where."""
    if not len(sorted_keys):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    places = sorted_keys.searchsorted(wanted)
    hits = (sorted_keys.take(places, mode="clip") == wanted).nonzero()[0]
    return hits, places[hits]


def count_pointers(rows: Array, bound: int) -> Array:
    """CSR pointers for entries in the given rows."""
    pointers = np.zeros(bound + 1, index_type(len(rows)))
    if is_tuned(len(rows)):
        from atenshim._kernels.loops import ordering as loops

        loops.count(rows, pointers)
    else:
        np.bincount(rows, minlength=bound).cumsum(out=pointers[1:])
    return pointers


def expand_pointers(pointers: Array) -> Array:
    """The row of each entry."""
    rows = len(pointers) - 1
    if not is_tuned(int(pointers[-1])):
        return np.arange(rows, dtype=index_type(rows)).repeat(pointers[1:] - pointers[:-1])
    from atenshim._kernels.loops import ordering as loops

    out = np.zeros(int(pointers[-1]), index_type(rows))
    loops.expand(pointers, out)
    return out


def group_by_row(rows: Array, columns: Array, bound: int) -> tuple[Array, Array, Array | None]:
    """A stable sort by row: pointers, the columns in that order, and the order (None if they already were)."""
    pointers = count_pointers(rows, bound)
    if is_increasing(rows, strictly=False):
        return pointers, columns, None
    if not is_tuned(len(rows)):
        order = sort_keys(rows, bound)[1]
        return pointers, columns[order], order
    from atenshim._kernels.loops import ordering as loops

    grouped, order = np.empty_like(columns), np.empty(len(rows), pointers.dtype)
    loops.distribute(rows, columns, pointers[:-1].copy(), grouped, order)
    return pointers, grouped, order


def concatenated_ranges(starts: Array, lengths: Array) -> Array:
    """range(start, start + length) for each pair, end to end."""
    ends = lengths.cumsum(dtype=np.int64)
    positions: Array = (starts - ends + lengths).repeat(lengths)
    positions += np.arange(len(positions))
    return positions
