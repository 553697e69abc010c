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
        zero = zeros(x, lanes)
        for step in range(steps(start, stop, width, lanes)):
            top, bottom, tile, span = tile_at(step, start, stop, width, lanes)
            for row in range(top, bottom):
                total = zero
                for k in range(unsigned(pointers[unsigned(row)]), unsigned(pointers[unsigned(row + 1)])):
                    total = multiply_add(values[k], _tile_of_entry(zero, x, columns, k, width, tile, span), total)
                store(total, out, row * width + tile, span)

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
def sddmm(lanes: int, width: int) -> Callable[..., None]:
    """`width` is a multiple of `lanes`."""

    def rows(start: int, stop: int, pointers: Array, columns: Array, left: Array, right: Array, out: Array) -> None:
        zero, last = zeros(left, lanes), unsigned(len(columns) - 1)
        for row in range(start, stop):
            for k in range(unsigned(pointers[unsigned(row)]), unsigned(pointers[unsigned(row + 1)])):
                total, other, ahead = zero, columns[k] * width, columns[min(k + unsigned(_AHEAD), last)] * width
                for at in range(0, min(width, 128), 16):
                    prefetch(right, ahead + at)
                for at in range(0, width, lanes):
                    own = load(zero, left, row * width + at, lanes)
                    total = add_products(own, load(zero, right, other + at, lanes), total)
                out[k] = sum_in_pairs(total)

    return specialised(rows, lanes, width)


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
