"""Loops behind `_kernels.reductions`."""

from collections.abc import Callable
from functools import cache

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, specialised, unsigned
from atenshim._kernels.loops.simd import largest_lane, load, maximum, multiply, zeros

_LANES = 8


@loop
def running_sum(values: Array, out: Array) -> None:
    total = -0.0  # adding anything to this one leaves it as it was
    for k in range(unsigned(len(values))):
        total += values[k]
        out[k] = total


@loop
def extreme_of_rows(start: int, stop: int, values: Array, length: int, largest: bool, out: Array) -> None:
    """Rows have a vector's lanes at least. The last window of each ends where it does, overlapping the one before."""
    zero, sign = zeros(values, _LANES), out.dtype.type(1 if largest else -1)
    for row in range(start, stop):
        best = multiply(sign, load(zero, values, (row + 1) * length - _LANES, _LANES))
        for at in range(row * length, (row + 1) * length - _LANES, _LANES):
            best = maximum(best, multiply(sign, load(zero, values, at, _LANES)))
        out[unsigned(row)] = sign * largest_lane(best)


@cache
def sum_rows(length: int) -> Callable[..., None]:
    def rows(start: int, stop: int, values: Array, out: Array) -> None:
        for row in range(start, stop):
            total = out.dtype.type(0)
            for lane in range(length):
                total += values[unsigned(row * length + lane)]
            out[unsigned(row)] = total

    return specialised(rows, length)
