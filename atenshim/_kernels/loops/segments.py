"""Loops behind `_kernels.segments`. No run is empty."""

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned


@loop
def mark(start: int, stop: int, slots: Array, occupied: Array) -> None:
    for k in range(unsigned(start), unsigned(stop)):
        if not occupied[unsigned(slots[k])]:  # threads that only read a cache line do not fight over it
            occupied[unsigned(slots[k])] = True


@loop
def sum_runs(start: int, stop: int, pointers: Array, values: Array, out: Array) -> None:
    for row in range(unsigned(start), unsigned(stop)):
        total = 0.0  # float64, so that a long run does not drift
        for k in range(unsigned(pointers[row]), unsigned(pointers[row + unsigned(1)])):
            total += values[k]
        out[row] = total


@loop
def max_of_runs(start: int, stop: int, pointers: Array, values: Array, out: Array) -> None:
    for row in range(start, stop):
        best = values[pointers[row]]
        for k in range(unsigned(pointers[row]), unsigned(pointers[row + 1])):
            best = values[k] if (values[k] > best) | (values[k] != values[k]) else best
        out[row] = best


@loop
def min_of_runs(start: int, stop: int, pointers: Array, values: Array, out: Array) -> None:
    for row in range(start, stop):
        best = values[pointers[row]]
        for k in range(unsigned(pointers[row]), unsigned(pointers[row + 1])):
            best = values[k] if (values[k] < best) | (values[k] != values[k]) else best
        out[row] = best
