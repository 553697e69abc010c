"""Loops behind `_kernels.segments`. No run is empty."""

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned


@loop
def sum_slots(start: int, stop: int, cuts: Array, slots: Array, values: Array, sums: Array) -> None:
    for part in range(start, stop):
        own = sums[part]
        for k in range(unsigned(cuts[part]), unsigned(cuts[part + 1])):
            own[unsigned(slots[k])] += values[k]


@loop
def sum_runs(start: int, stop: int, pointers: Array, values: Array, out: Array) -> None:
    for row in range(unsigned(start), unsigned(stop)):
        total = 0.0
        for k in range(unsigned(pointers[row]), unsigned(pointers[row + unsigned(1)])):
            total += values[k]
        out[row] = total


@loop
def extreme_of_runs(start: int, stop: int, pointers: Array, values: Array, largest: bool, out: Array) -> None:
    sign = out.dtype.type(1 if largest else -1)
    for row in range(unsigned(start), unsigned(stop)):
        best, has_nan = sign * values[unsigned(pointers[row])], False
        for k in range(unsigned(pointers[row]), unsigned(pointers[row + unsigned(1)])):
            best, has_nan = max(best, sign * values[k]), has_nan | (values[k] != values[k])
        out[row] = np.nan if has_nan else sign * best
