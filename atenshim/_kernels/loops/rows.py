"""Loops behind `_kernels.rows`. Arrays are flat, with rows of `width` values."""

from collections.abc import Callable
from functools import cache

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned
from atenshim._kernels.loops.simd import lanes_for, load, multiply_add, prefetch, store, zeros

RowLoop = Callable[[int, int, Array, Array, int, Array], None]
_AHEAD = 16  # rows between asking for one and needing it


@loop
def take(start: int, stop: int, values: Array, index: Array, _width: int, out: Array) -> None:
    for k in range(unsigned(start), unsigned(stop)):
        out[k] = values[unsigned(index[k])]


@loop
def take_or_zero(start: int, stop: int, bits: Array, index: Array, out: Array) -> None:
    for k in range(unsigned(start), unsigned(stop)):
        out[k] = bits[unsigned(max(index[k], 0))] * (index[k] >= 0)


@loop
def add(start: int, stop: int, values: Array, index: Array, _width: int, out: Array) -> None:
    for k in range(unsigned(start), unsigned(stop)):
        out[unsigned(index[k])] += values[k]


def take_for(width: int, itemsize: int) -> RowLoop:
    return _take_wide(lanes_for(width, itemsize))


def add_for(width: int, itemsize: int) -> RowLoop:
    return _add_wide(lanes_for(width, itemsize))


@cache
def _take_wide(lanes: int) -> RowLoop:
    def take_wide(start: int, stop: int, values: Array, index: Array, width: int, out: Array) -> None:
        zero = zeros(out, lanes)
        for k in range(start, stop):
            prefetch(values, index[unsigned(min(k + _AHEAD, stop - 1))] * width)
            for tile in range(0, width, lanes):
                live = min(width - tile, lanes)
                store(load(zero, values, index[unsigned(k)] * width + tile, live), out, k * width + tile, live)

    take_wide.__qualname__ = f"take_{lanes}"  # each tile size needs its own cache file and symbol
    return loop(take_wide)


@cache
def _add_wide(lanes: int) -> RowLoop:
    def add_wide(start: int, stop: int, values: Array, index: Array, width: int, out: Array) -> None:
        zero, one = zeros(out, lanes), out.dtype.type(1)
        for k in range(start, stop):
            prefetch(out, index[unsigned(min(k + _AHEAD, stop - 1))] * width)
            for tile in range(0, width, lanes):
                target, live = index[unsigned(k)] * width + tile, min(width - tile, lanes)
                total = multiply_add(one, load(zero, values, k * width + tile, live), load(zero, out, target, live))
                store(total, out, target, live)

    add_wide.__qualname__ = f"add_{lanes}"
    return loop(add_wide)
