"""Loops behind `_kernels.ordering`."""

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned


@loop
def count(rows: Array, pointers: Array) -> None:
    for row in rows:
        pointers[unsigned(row + 1)] += 1
    total = 0
    for row in range(len(pointers)):
        total += pointers[row]
        pointers[row] = total


@loop
def expand(pointers: Array, out: Array) -> None:
    # Marking the row starts and summing them has no branch that short rows would mispredict.
    for start in pointers[1:-1]:
        if start < len(out):
            out[unsigned(start)] += 1
    row = 0
    for k in range(unsigned(len(out))):
        row += out[k]
        out[k] = row


@loop
def distribute(rows: Array, columns: Array, cursors: Array, grouped: Array, order: Array) -> None:
    for k in range(unsigned(len(rows))):
        row = unsigned(rows[k])
        slot = unsigned(cursors[row])
        cursors[row] += 1
        grouped[slot] = columns[k]
        order[slot] = k
