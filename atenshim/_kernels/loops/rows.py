"""Loops behind `_kernels.rows`. Arrays are flat, with rows of `width` values."""

from collections.abc import Callable

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned
from atenshim._kernels.loops.simd import (
    load,
    multiply_add,
    prefetch_tile,
    steps,
    store,
    tile_at,
    tiled,
    zeros,
)

_AHEAD = 16  # rows between asking for one and needing it
_LISTED = 1024


@loop
def take(start: int, stop: int, values: Array, index: Array, _width: int, out: Array) -> None:
    for k in range(unsigned(start), unsigned(stop)):
        out[k] = values[unsigned(index[k])]


@loop
def put(start: int, stop: int, values: Array, index: Array, _width: int, out: Array) -> None:
    for k in range(unsigned(start), unsigned(stop)):
        out[unsigned(index[k])] = values[k]


@loop
def take_or_zero(start: int, stop: int, bits: Array, index: Array, out: Array) -> None:
    for k in range(unsigned(start), unsigned(stop)):
        out[k] = bits[unsigned(max(index[k], 0))] * (index[k] >= 0)


@loop
def add(values: Array, index: Array, out: Array) -> None:
    for k in range(unsigned(len(index))):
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
        """Adds the values that go to rows `start` to `stop` of `out`."""
        zero, one, own = zeros(out, lanes), out.dtype.type(1), np.empty(_LISTED, np.int64)
        for first in range(0, len(index), _LISTED):
            count = 0
            for k in range(unsigned(first), unsigned(min(first + _LISTED, len(index)))):
                own[unsigned(count)] = k  # listed without a branch, which would be mispredicted half the time
                count += (start <= index[k]) & (index[k] < stop)
            for step in range(steps(0, count, width, lanes)):
                top, bottom, tile, span = tile_at(step, 0, count, width, lanes)
                for position in range(top, bottom):
                    entry, ahead = own[unsigned(position)], own[unsigned(min(position + _AHEAD, count - 1))]
                    prefetch_tile(zero, out, index[unsigned(ahead)] * width + tile)
                    prefetch_tile(zero, values, ahead * width + tile)
                    target, added = (
                        index[unsigned(entry)] * width + tile,
                        load(zero, values, entry * width + tile, span),
                    )
                    store(multiply_add(one, added, load(zero, out, target, span)), out, target, span)

    return rows


@tiled
def put_wide(lanes: int) -> Callable[..., None]:
    def rows(start: int, stop: int, values: Array, index: Array, width: int, out: Array) -> None:
        zero = zeros(out, lanes)
        for step in range(steps(start, stop, width, lanes)):
            top, bottom, tile, span = tile_at(step, start, stop, width, lanes)
            for k in range(top, bottom):
                store(load(zero, values, k * width + tile, span), out, index[unsigned(k)] * width + tile, span)

    return rows
