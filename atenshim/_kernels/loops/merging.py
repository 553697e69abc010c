"""Loops behind `_kernels.merging`. Cursors advance by comparisons, not branches, which irregular rows mispredict."""

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned

Triple = tuple[Array, Array, Array]


@loop
def unite(start: int, stop: int, side_a: Triple, side_b: Triple, ends: Array, out: Triple) -> None:
    (pointers_a, a, cargo_a), (pointers_b, b, cargo_b), (columns, left, right) = side_a, side_b, out
    one, i, j = unsigned(1), unsigned(pointers_a[start]), unsigned(pointers_b[start])
    k = i + j
    for row in range(unsigned(start + 1), unsigned(stop + 1)):
        end_a, end_b = unsigned(pointers_a[row]), unsigned(pointers_b[row])
        while i < end_a and j < end_b:
            x, y = a[i], b[j]
            from_a, from_b = unsigned(x <= y), unsigned(y <= x)
            columns[k], left[k], right[k] = min(x, y), cargo_a[i] * from_a, cargo_b[j] * from_b
            i, j, k = i + from_a, j + from_b, k + one
        while i < end_a:
            columns[k], left[k], right[k] = a[i], cargo_a[i], 0
            i, k = i + one, k + one
        while j < end_b:
            columns[k], left[k], right[k] = b[j], 0, cargo_b[j]
            j, k = j + one, k + one
        ends[row] = k


@loop
def intersect(start: int, stop: int, side_a: Triple, side_b: Triple, ends: Array, out: Triple) -> None:
    (pointers_a, a, cargo_a), (pointers_b, b, cargo_b), (columns, left, right) = side_a, side_b, out
    k = unsigned(pointers_a[start])
    for row in range(start, stop):
        i, j = unsigned(pointers_a[row]), unsigned(pointers_b[row])
        end_a, end_b = unsigned(pointers_a[row + 1]), unsigned(pointers_b[row + 1])
        while i < end_a and j < end_b:
            x, y = a[i], b[j]
            columns[k], left[k], right[k] = x, cargo_a[i], cargo_b[j]
            i, j, k = i + unsigned(x <= y), j + unsigned(y <= x), k + unsigned(x == y)
        ends[row + 1] = k
