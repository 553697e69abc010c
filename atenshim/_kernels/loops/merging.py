"""Loops behind `_kernels.merging`. Cursors advance by comparisons, not branches, which irregular rows mispredict."""

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned


@loop
def count(
    start: int, stop: int, pointers_a: Array, a: Array, pointers_b: Array, b: Array, union: bool, out: Array
) -> None:
    for row in range(start, stop):
        i, j, shared = unsigned(pointers_a[row]), unsigned(pointers_b[row]), 0
        end_a, end_b = unsigned(pointers_a[row + 1]), unsigned(pointers_b[row + 1])
        both = int(end_a - i) + int(end_b - j)
        while i < end_a and j < end_b:
            x, y = a[i], b[j]
            shared += x == y
            i += unsigned(x <= y)
            j += unsigned(y <= x)
        out[row + 1] = both - shared if union else shared


@loop
def unite(
    start: int,
    stop: int,
    pointers_a: Array,
    a: Array,
    pointers_b: Array,
    b: Array,
    pointers: Array,
    columns: Array,
    left: Array,
    right: Array,
) -> None:
    one = unsigned(1)
    for row in range(start, stop):
        i, j, k = unsigned(pointers_a[row]), unsigned(pointers_b[row]), unsigned(pointers[row])
        end_a, end_b = unsigned(pointers_a[row + 1]), unsigned(pointers_b[row + 1])
        while i < end_a and j < end_b:
            x, y = a[i], b[j]
            from_a, from_b = unsigned(x <= y), unsigned(y <= x)
            columns[k], left[k], right[k] = min(x, y), i | (from_a - one), j | (from_b - one)
            i, j, k = i + from_a, j + from_b, k + one
        while i < end_a:
            columns[k], left[k], right[k] = a[i], i, -1
            i, k = i + one, k + one
        while j < end_b:
            columns[k], left[k], right[k] = b[j], -1, j
            j, k = j + one, k + one


@loop
def intersect(
    start: int,
    stop: int,
    pointers_a: Array,
    a: Array,
    pointers_b: Array,
    b: Array,
    pointers: Array,
    columns: Array,
    left: Array,
    right: Array,
) -> None:
    for row in range(start, stop):
        i, j = unsigned(pointers_a[row]), unsigned(pointers_b[row])
        k, end = unsigned(pointers[row]), unsigned(pointers[row + 1])
        while k < end:
            x, y = a[i], b[j]
            columns[k], left[k], right[k] = x, i, j
            k += unsigned(x == y)
            i += unsigned(x <= y)
            j += unsigned(y <= x)
