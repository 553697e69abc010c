"""Sorting and grouping of non-negative integer keys."""

import numpy as np

from atenshim._kernels.arrays import Array, index_type
from atenshim._kernels.pool import get_num_threads, run_ranges, split_by_entries, split_evenly
from atenshim._kernels.stand_ins import loops_for
from atenshim._kernels.tuning import ARRANGE_FROM, LIGHT_GRAIN, SCIPY_FROM


def is_increasing(keys: Array, strictly: bool = True) -> bool:
    return not np.count_nonzero(keys[1:] <= keys[:-1] if strictly else keys[1:] < keys[:-1])


def never_falls(keys: Array) -> bool:
    """A look at the first few spares most unsorted keys the pass."""
    return is_increasing(keys[:64], strictly=False) and is_increasing(keys, strictly=False)


def are_equal(a: Array, b: Array) -> bool:
    """For index arrays of one shape."""
    if not (a.flags.c_contiguous and b.flags.c_contiguous and (loops := loops_for("ordering.compare", a.size))):
        return not np.count_nonzero(a != b)
    differs = np.array([not np.array_equal(a.flat[:64], b.flat[:64])])
    if not differs[0]:
        run_ranges(loops.compare, split_evenly(a.size, grain=LIGHT_GRAIN), a.reshape(-1), b.reshape(-1), differs)
    return not differs[0]


def checked_compact_copy(indices: Array, size: int) -> Array | None:
    """A copy in the smallest index type for `size`, or None unless all are in [0, size)."""
    if indices.flags.c_contiguous and (loops := loops_for("ordering.narrow", len(indices))):
        out, is_bad = np.empty(len(indices), index_type(size)), np.zeros(1, bool)
        run_ranges(loops.narrow, split_evenly(len(indices), grain=LIGHT_GRAIN), indices, size, out, is_bad)
        return None if is_bad[0] else out
    # Seen as unsigned, a negative index is a huge one, so one pass finds both faults.
    unsigned, limit = (np.uint64, 2**63) if indices.itemsize == 8 else (np.uint32, 2**31)
    if len(indices) and int(np.maximum.reduce(indices.view(unsigned))) >= min(size, limit):
        return None
    return indices.astype(index_type(size))


def rises_within_rows(pointers: Array, columns: Array) -> bool:
    if loops := loops_for("ordering.find_disorder", len(columns)):
        is_disordered = np.zeros(1, bool)
        run_ranges(loops.find_disorder, split_by_entries(pointers, grain=LIGHT_GRAIN), pointers, columns, is_disordered)
        return not is_disordered[0]
    falls = np.zeros(len(columns) + 1, bool)
    np.less_equal(columns[1:], columns[:-1], out=falls[1:-1])
    falls[pointers] = False
    return not np.count_nonzero(falls)


def narrowed_rows(pointers: Array, columns: Array, size: int) -> tuple[Array | None, bool]:
    """`checked_compact_copy` and `rises_within_rows`, in one pass over memory."""
    if not (columns.flags.c_contiguous and (loops := loops_for("ordering.narrow_rows", len(columns)))):
        copy = checked_compact_copy(columns, size)
        return copy, copy is not None and rises_within_rows(pointers, copy)
    out, is_bad, is_disordered = np.empty(len(columns), index_type(size)), np.zeros(1, bool), np.zeros(1, bool)
    bounds = split_by_entries(pointers, grain=LIGHT_GRAIN)
    run_ranges(loops.narrow_rows, bounds, pointers, columns, size, out, is_bad, is_disordered)
    return None if is_bad[0] else out, not is_disordered[0]


def sort_keys(keys: Array, bound: int) -> tuple[Array, Array]:
    """The keys, all below `bound`, in order, and the stable permutation that puts them so."""
    position_bits = len(keys).bit_length()
    if len(keys) < ARRANGE_FROM or bound.bit_length() + position_bits > 63:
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
    firsts, run = number_runs(is_first)
    return sorted_keys if firsts is None else sorted_keys.take(firsts), run


def number_runs(is_first: Array) -> tuple[Array, Array] | tuple[None, None]:
    """Where each run starts and which run each item is in, or Nones if every run is one item."""
    if (count := np.count_nonzero(is_first)) == len(is_first):
        return None, None
    positions = index_type(len(is_first))
    if not (loops := loops_for("ordering.number_runs", len(is_first))):
        return is_first.nonzero()[0], is_first.cumsum(dtype=positions) - 1
    firsts, run = np.empty(count + 1, positions), np.empty(len(is_first), positions)
    loops.number_runs(is_first, firsts, run)
    return firsts[:-1], run


def factorize(keys: Array, bound: int) -> tuple[Array, Array]:
    """The distinct keys in order, and each key's position among them."""
    ordered, order = sort_keys(keys, bound)
    distinct, run = runs(ordered)
    positions = np.empty(len(keys), index_type(len(keys)))
    positions[order] = np.arange(len(keys)) if run is None else run
    return distinct, positions


def find(sorted_keys: Array, wanted: Array) -> tuple[Array, Array]:
    """Which of `wanted` are among the distinct `sorted_keys`, and where."""
    if not len(sorted_keys):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    places = sorted_keys.searchsorted(wanted)
    hits = (sorted_keys.take(places, mode="clip") == wanted).nonzero()[0]
    return hits, places[hits]


def compress_rows(rows: Array, bound: int) -> Array:
    """CSR pointers for entries in the given sorted rows."""
    pointers = np.zeros(bound + 1, index_type(len(rows)))
    if loops := loops_for("ordering.compress", len(rows)):
        run_ranges(loops.compress, split_evenly(bound, len(rows) // max(bound, 1) + 1, LIGHT_GRAIN), rows, pointers)
    elif len(rows) < ARRANGE_FROM:
        pointers[1:] = np.add.accumulate(np.bincount(rows, minlength=bound))
    else:
        lasts = np.append((rows[1:] != rows[:-1]).nonzero()[0], len(rows) - 1)
        pointers[1:][rows.take(lasts)] = lasts + 1
        np.maximum.accumulate(pointers, out=pointers)
    return pointers


def expand_pointers(pointers: Array) -> Array:
    """The row of each entry."""
    rows = len(pointers) - 1
    if not (loops := loops_for("ordering.expand", int(pointers[-1]))):
        return np.arange(rows, dtype=index_type(rows)).repeat(pointers[1:] - pointers[:-1])
    out = np.empty(int(pointers[-1]), index_type(rows))
    run_ranges(loops.expand, split_by_entries(pointers, grain=LIGHT_GRAIN), pointers, out)
    return out


def count_before(flags: Array, positions: Array) -> Array:
    """How many flags are set before each of some sorted positions."""
    if not (loops := loops_for("ordering.count_before", len(flags))):
        return flags.nonzero()[0].searchsorted(positions)
    counts = np.empty_like(positions)
    loops.count_before(flags, positions, np.empty(len(flags) + 1, positions.dtype), counts)
    return counts


def _group_in_scipy(rows: Array, columns: Array, bound: int) -> tuple[Array, Array, Array]:
    """Transposing a matrix with one entry in each column is a stable counting sort."""
    from scipy.sparse import csc_array

    steps = np.arange(len(rows) + 1, dtype=index_type(len(rows)))
    by_row = csc_array((columns, rows, steps), (bound, len(rows))).tocsr()
    return by_row.indptr, by_row.data, by_row.indices


def group_by_row(
    rows: Array, columns: Array, bound: int, origins: Array | None = None
) -> tuple[Array, Array, Array | None]:
    """A stable sort by row: pointers, and the columns and `origins` in that order. None stands for 0, 1, 2..."""
    if never_falls(rows):
        return compress_rows(rows, bound), columns, origins
    if not (loops := loops_for("ordering.distribute", len(rows))):
        if len(rows) >= SCIPY_FROM:
            pointers, grouped, order = _group_in_scipy(rows, columns, bound)
        else:
            ordered, order = sort_keys(rows, bound)
            pointers, grouped = compress_rows(ordered, bound), columns.take(order)
        return pointers, grouped, order if origins is None else origins.take(order)
    positions, parts = index_type(len(rows)), min(get_num_threads(), len(rows) // max(bound, LIGHT_GRAIN) + 1)
    cuts, cursors = np.arange(parts + 1) * len(rows) // parts, np.zeros((parts, bound), positions)
    pointers, grouped, order = np.empty(bound + 1, positions), np.empty_like(columns), np.empty(len(rows), positions)
    run_ranges(loops.count, range(parts + 1), cuts, rows, cursors)
    loops.to_cursors(cursors, pointers)
    given = order[:0] if origins is None else origins.astype(positions, copy=False)
    run_ranges(loops.distribute, range(parts + 1), cuts, rows, cursors, columns, given, grouped, order)
    return pointers, grouped, order


def concatenated_ranges(starts: Array, lengths: Array) -> Array:
    """range(start, start + length) for each pair, end to end."""
    ends = lengths.cumsum(dtype=np.int64)
    positions: Array = (starts - ends + lengths).repeat(lengths)
    positions += np.arange(len(positions))
    return positions
