"""Loops behind `_kernels.products`. Dense operands are flat, with rows of `width` values."""

from collections.abc import Callable
from functools import cache
from typing import Any

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, specialised, unsigned
from atenshim._kernels.loops.simd import (
    add_products,
    load,
    maximum,
    multiply,
    multiply_add,
    prefetch,
    prefetch_tile,
    steps,
    store,
    sum_in_pairs,
    tile_at,
    tiled,
    zeros,
)

_AHEAD = 12  # entries between asking for a row and needing it


@loop
def spmv(
    start: int, stop: int, pointers: Array, columns: Array, values: Array, x: Array, _width: int, out: Array
) -> None:
    for row in range(unsigned(start), unsigned(stop)):
        total = out.dtype.type(0)
        for k in range(unsigned(pointers[row]), unsigned(pointers[row + unsigned(1)])):
            total += values[k] * x[unsigned(columns[k])]
        out[row] = total


@loop
def _tile_of_entry(like: Any, x: Array, columns: Array, k: int, width: int, tile: int, span: int) -> Any:
    """A tile of the row of `x` that entry k names. It also asks for that of a later entry."""
    prefetch_tile(like, x, columns[min(k + unsigned(_AHEAD), unsigned(len(columns) - 1))] * width + tile)
    return load(like, x, columns[k] * width + tile, span)


@tiled
def spmm(lanes: int) -> Callable[..., None]:
    def rows(
        start: int, stop: int, pointers: Array, columns: Array, values: Array, x: Array, width: int, out: Array
    ) -> None:
        """An entry has one value for each head, which is an equal part of a row."""
        zero, heads = zeros(x, lanes), max(len(values) // max(len(columns), 1), 1)
        for step in range(steps(start, stop, width // heads, lanes)):
            top, bottom, tile, span = tile_at(step, start, stop, width // heads, lanes)
            for head in range(heads):
                own, at = values[head:], head * (width // heads) + tile
                for row in range(top, bottom):
                    total = zero
                    for k in range(unsigned(pointers[unsigned(row)]), unsigned(pointers[unsigned(row + 1)])):
                        term = _tile_of_entry(zero, x, columns, k, width, at, span)
                        total = multiply_add(own[k * unsigned(heads)], term, total)
                    store(total, out, row * width + at, span)

    return rows


@tiled
def spmm_largest(lanes: int) -> Callable[..., None]:
    def rows(
        start: int, stop: int, pointers: Array, columns: Array, values: Array, x: Array, width: int, out: Array
    ) -> None:
        zero = zeros(x, lanes)
        for step in range(steps(start, stop, width, lanes)):
            top, bottom, tile, span = tile_at(step, start, stop, width, lanes)
            for row in range(top, bottom):
                first, end = unsigned(pointers[unsigned(row)]), unsigned(pointers[unsigned(row + 1)])
                best = zero
                if first < end:
                    best = multiply(values[first], _tile_of_entry(zero, x, columns, first, width, tile, span))
                for k in range(first + unsigned(1), end):
                    best = maximum(best, multiply(values[k], _tile_of_entry(zero, x, columns, k, width, tile, span)))
                # Adding zero turns -0.0 into 0.0, as the base's product does.
                store(multiply_add(x.dtype.type(1), best, zero), out, row * width + tile, span)

    return rows


@cache
def sddmm(lanes: int, channels: int, heads: int) -> Callable[..., None]:
    """Each head has `channels` values of a row, a multiple of `lanes`, and a dot product of its own."""
    width = channels * heads

    def rows(start: int, stop: int, pointers: Array, columns: Array, left: Array, right: Array, out: Array) -> None:
        zero, last = zeros(left, lanes), unsigned(len(columns) - 1)
        for row in range(start, stop):
            for k in range(unsigned(pointers[unsigned(row)]), unsigned(pointers[unsigned(row + 1)])):
                other, ahead = columns[k] * width, columns[min(k + unsigned(_AHEAD), last)] * width
                for at in range(0, min(width, 128), 16):
                    prefetch(right, ahead + at)
                for head in range(heads):
                    total = zero
                    for at in range(head * channels, (head + 1) * channels, lanes):
                        own = load(zero, left, row * width + at, lanes)
                        total = add_products(own, load(zero, right, other + at, lanes), total)
                    out[k * unsigned(heads) + unsigned(head)] = sum_in_pairs(total)

    return specialised(rows, lanes, channels, heads)


@loop
def find_winners(
    start: int, stop: int, pointers: Array, columns: Array, values: Array, x: Array, width: int, best: Array, out: Array
) -> None:
    for row in range(start, stop):
        target = unsigned(row * width)
        for k in range(pointers[row + 1] - 1, pointers[row] - 1, -1):  # backwards, so that the first tie stays
            source, scale = unsigned(columns[k] * width), values[k]
            for lane in range(unsigned(width)):
                term = scale * x[source + lane]
                out[target + lane] = k if (term == best[target + lane]) | (term != term) else out[target + lane]
