"""Loops behind `_kernels.rows`."""

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned


@loop
def take(start: int, stop: int, values: Array, index: Array, width: int, out: Array) -> None:
    if width == 1:
        for k in range(unsigned(start), unsigned(stop)):
            out[k] = values[unsigned(index[k])]
        return
    for k in range(start, stop):
        source, target = unsigned(index[k] * width), unsigned(k * width)
        for lane in range(unsigned(width)):
            out[target + lane] = values[source + lane]


@loop
def take_or_zero(start: int, stop: int, bits: Array, index: Array, out: Array) -> None:
    for k in range(unsigned(start), unsigned(stop)):
        out[k] = bits[unsigned(max(index[k], 0))] * (index[k] >= 0)


@loop
def add(values: Array, index: Array, width: int, out: Array) -> None:
    if width == 1:
        for k in range(unsigned(len(index))):
            out[unsigned(index[k])] += values[k]
        return
    for k in range(len(index)):
        source, target = unsigned(k * width), unsigned(index[k] * width)
        for lane in range(unsigned(width)):
            out[target + lane] += values[source + lane]
