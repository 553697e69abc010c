"""Loops behind `_kernels.rows`. Arrays are flat, with rows of `width` values."""

from collections.abc import Callable

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned
from atenshim._kernels.loops.simd import (
    load,
    multiply,
    multiply_add,
    prefetch_tile,
    steps,
    store,
    tile_at,
    tiled,
    zeros,
)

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


@tiled
def take_wide(lanes: int) -> Callable[..., None]:
    def rows(start: int, stop: int, values: Array, index: Array, width: int, out: Array) -> None:
        zero = zeros(out, lanes)
        for step in range(steps(start, stop, width, lanes)):
            top, bottom, tile, span = tile_at(step, start, stop, width, lanes)
            for k in range(top, bottom):
                prefetch_tile(zero, values, index[unsigned(min(k + _AHEAD, stop - 1))] * width + tile)
                store(load(zero, values, index[unsigned(k)] * width + tile, span), out, k * width + tile, span)

    return rows


@tiled
def add_wide(lanes: int) -> Callable[..., None]:
    def rows(start: int, stop: int, values: Array, index: Array, width: int, out: Array) -> None:
        zero, one = zeros(out, lanes), out.dtype.type(1)
        for step in range(steps(start, stop, width, lanes)):
            top, bottom, tile, span = tile_at(step, start, stop, width, lanes)
            for k in range(top, bottom):
                prefetch_tile(zero, out, index[unsigned(min(k + _AHEAD, stop - 1))] * width + tile)
                target = index[unsigned(k)] * width + tile
                total = multiply_add(one, load(zero, values, k * width + tile, span), load(zero, out, target, span))
                store(total, out, target, span)

    return rows


@tiled
def scale(lanes: int) -> Callable[..., None]:
    def rows(start: int, stop: int, values: Array, factors: Array, width: int, out: Array) -> None:
        zero = zeros(out, lanes)
        for k in range(start, stop):
            store(multiply(factors[unsigned(k)], load(zero, values, k * width, width)), out, k * width, width)

    return rows
