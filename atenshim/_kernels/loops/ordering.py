"""Loops behind `_kernels.ordering`."""

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned
from atenshim._kernels.loops.simd import load, prefetch, store, zeros

_AHEAD, _WINDOW = 24, 16
_CACHED_ROWS = 256  # of a usual length, these fit in the first-level cache


@loop
def compress(start: int, stop: int, rows: Array, pointers: Array) -> None:
    """pointers[start + 1 : stop + 1], for sorted rows."""
    pointers[start + 1 : stop + 1] = 0
    first = total = np.searchsorted(rows, start)
    for k in range(unsigned(first), unsigned(np.searchsorted(rows, stop))):
        pointers[unsigned(rows[k] + 1)] = k + unsigned(1)  # plain stores, where counting would wait on each one
    for row in range(unsigned(start + 1), unsigned(stop + 1)):
        total = pointers[row] = max(total, pointers[row])


@loop
def expand(start: int, stop: int, pointers: Array, out: Array) -> None:
    """Whole windows where there is room: the next row overwrites the excess, and lengths need no predicting."""
    room = pointers[stop] - _WINDOW
    for row in range(start, stop):
        k, end = pointers[unsigned(row)] + 0, pointers[unsigned(row + 1)]
        while k < end and k <= room:
            for lane in range(_WINDOW):
                out[unsigned(k + lane)] = row
            k += _WINDOW
        for rest in range(k, end):
            out[unsigned(rest)] = row


@loop
def count(start: int, stop: int, cuts: Array, rows: Array, counts: Array) -> None:
    for part in range(start, stop):
        own = counts[part]
        for k in range(unsigned(cuts[part]), unsigned(cuts[part + 1])):
            own[unsigned(rows[k])] += 1


@loop
def to_cursors(counts: Array, pointers: Array) -> None:
    """Turn each part's count of a row into the place of its first entry there."""
    total = pointers[0] = 0
    for row in range(unsigned(counts.shape[1])):
        for part in range(unsigned(len(counts))):
            counts[part, row], total = total, total + counts[part, row]
        pointers[row + unsigned(1)] = total


@loop
def distribute(
    start: int,
    stop: int,
    cuts: Array,
    rows: Array,
    cursors: Array,
    columns: Array,
    origins: Array,
    grouped: Array,
    order: Array,
) -> None:
    """Without `origins`, an entry's origin is its position."""
    for part in range(start, stop):
        own = cursors[part]
        for k in range(unsigned(cuts[part]), unsigned(cuts[part + 1])):
            ahead = own[unsigned(rows[min(k + unsigned(_AHEAD), unsigned(len(rows) - 1))])]
            prefetch(grouped, ahead)
            prefetch(order, ahead)
            row = unsigned(rows[k])
            slot = unsigned(own[row])
            own[row] += 1
            grouped[slot] = columns[k]
            order[slot] = unsigned(origins[k]) if len(origins) else k


@loop
def copy_ranges(start: int, stop: int, source: Array, starts: Array, pointers: Array, out: Array) -> None:
    """Whole windows where there is room: the next range overwrites the excess, and lengths need no predicting."""
    zero, room = zeros(out, _WINDOW), pointers[stop]
    for row in range(start, stop):
        prefetch(source, starts[unsigned(min(row + _AHEAD, stop - 1))])
        at, k, end = starts[unsigned(row)] + 0, pointers[unsigned(row)], pointers[unsigned(row + 1)]
        while k < end and k + _WINDOW <= room and at + _WINDOW <= len(source):
            store(load(zero, source, at, _WINDOW), out, k, _WINDOW)
            at, k = at + _WINDOW, k + _WINDOW
        for rest in range(end - k):
            out[k + rest] = source[at + rest]


@loop
def number_runs(is_first: Array, firsts: Array, run: Array) -> None:
    """`firsts` has a spare place at its end."""
    count = unsigned(0)
    for k in range(unsigned(len(run))):
        firsts[count] = k
        count += unsigned(is_first[k])
        run[k] = count - unsigned(1)


@loop
def compare(start: int, stop: int, a: Array, b: Array, differs: Array) -> None:
    bits = 0
    for k in range(unsigned(start), unsigned(stop)):
        bits |= a[k] ^ b[k]
    if bits:
        differs[0] = True


@loop
def count_before(flags: Array, positions: Array, totals: Array, out: Array) -> None:
    total = totals[0] = 0
    for k in range(unsigned(len(flags))):
        total = totals[k + unsigned(1)] = total + flags[k]
    for k in range(unsigned(len(positions))):
        out[k] = totals[unsigned(positions[k])]


@loop
def find_in_rows(
    start: int, stop: int, pointers: Array, columns: Array, rows: Array, wanted: Array, out: Array
) -> None:
    for k in range(start, stop):
        first = pointers[unsigned(rows[k])] + 0
        length = pointers[unsigned(rows[k] + 1)] - first
        while length > 1:  # bisection without a branch on the comparison
            half = length >> 1
            first += half * (columns[unsigned(first + half)] <= wanted[k])
            length -= half
        out[k] = first if length and columns[unsigned(first)] == wanted[k] else -1


@loop
def narrow(start: int, stop: int, source: Array, size: int, out: Array, is_bad: Array) -> None:
    signs = 0
    for k in range(unsigned(start), unsigned(stop)):
        signs |= source[k] | (size - 1 - source[k])  # one of the two is negative for an index out of range
        out[k] = source[k]
    if signs < 0:
        is_bad[0] = True


@loop
def find_disorder(start: int, stop: int, pointers: Array, columns: Array, is_disordered: Array) -> None:
    """Columns may fail to rise only where a row starts."""
    first, end, falls = pointers[start], pointers[stop], pointers.dtype.type(0)  # a narrow count fills wider vectors
    for k in range(unsigned(first + 1), unsigned(end)):
        falls = pointers.dtype.type(falls + (columns[k] <= columns[k - unsigned(1)]))
    allowed = 0
    for row in range(unsigned(start + 1), unsigned(stop)):
        k = pointers[row]
        if k > first and k < pointers[row + unsigned(1)]:
            allowed += columns[unsigned(k)] <= columns[unsigned(k - 1)]
    if falls > allowed:
        is_disordered[0] = True


@loop
def narrow_rows(
    start: int, stop: int, pointers: Array, source: Array, size: int, out: Array, is_bad: Array, is_disordered: Array
) -> None:
    for first in range(start, stop, _CACHED_ROWS):
        end = min(first + _CACHED_ROWS, stop)
        narrow(pointers[first], pointers[end], source, size, out, is_bad)
        find_disorder(first, end, pointers, out, is_disordered)
