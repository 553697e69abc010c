"""Loops behind `_kernels.segments`. No run is empty."""

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned
from atenshim._kernels.loops.simd import load, sum_from, zeros

_WINDOW = 16


@loop
def mark(start: int, stop: int, cuts: Array, slots: Array, occupied: Array) -> None:
    for part in range(start, stop):
        own = occupied[part]
        for k in range(unsigned(cuts[part]), unsigned(cuts[part + 1])):
            own[unsigned(slots[k])] = True


@loop
def sum_slots(start: int, stop: int, cuts: Array, slots: Array, values: Array, sums: Array) -> None:
    for part in range(start, stop):
        own = sums[part]
        for k in range(unsigned(cuts[part]), unsigned(cuts[part + 1])):
            own[unsigned(slots[k])] += values[k]


@loop
def sum_runs(start: int, stop: int, pointers: Array, values: Array, out: Array) -> None:
    """Windows that end at the run's end, so that most runs are one step and their lengths need no predicting."""
    zero = zeros(values, _WINDOW)
    for row in range(unsigned(start), unsigned(stop)):
        first, end, total = (
            pointers[row] + 0,
            pointers[row + unsigned(1)] + 0,
            0.0,
        )  # float64: a long run does not drift
        while end > first and end >= _WINDOW:
            end -= _WINDOW
            total += sum_from(load(zero, values, end, _WINDOW), max(first - end, 0))
        for k in range(first, end):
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


@loop
def running_sum(values: Array, out: Array) -> None:
    total = 0.0
    for k in range(unsigned(len(values))):
        total += values[k]
        out[k] = total
