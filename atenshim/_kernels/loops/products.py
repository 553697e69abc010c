"""Loops behind `_kernels.products`. Dense operands are flat, with rows of `width` values."""

from collections.abc import Callable
from functools import cache

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned
from atenshim._kernels.loops.simd import lanes_for, load, maximum, multiply, multiply_add, store, sum_lanes, zeros

RowLoop = Callable[[int, int, Array, Array, Array, Array, int, Array], None]


def spmm_for(width: int, itemsize: int, largest: bool = False) -> RowLoop:
    return (_spmm_largest if largest else _spmm)(lanes_for(width, itemsize))


def sddmm_for(width: int, itemsize: int) -> RowLoop:
    return _sddmm(lanes_for(width, itemsize))


@loop
def spmv(
    start: int, stop: int, pointers: Array, columns: Array, values: Array, x: Array, _width: int, out: Array
) -> None:
    for row in range(start, stop):
        total = out.dtype.type(0)
        for k in range(unsigned(pointers[row]), unsigned(pointers[row + 1])):
            total += values[k] * x[unsigned(columns[k])]
        out[row] = total


@loop
def scatter_product(rows: Array, columns: Array, values: Array, x: Array, out: Array) -> None:
    for k in range(unsigned(len(values))):
        out[unsigned(rows[k])] += values[k] * x[unsigned(columns[k])]


@cache
def _spmm(lanes: int) -> RowLoop:
    def spmm(
        start: int, stop: int, pointers: Array, columns: Array, values: Array, x: Array, width: int, out: Array
    ) -> None:
        for row in range(start, stop):
            for tile in range(0, width, lanes):
                total, live = zeros(x, lanes), min(width - tile, lanes)
                for k in range(unsigned(pointers[row]), unsigned(pointers[row + 1])):
                    total = multiply_add(values[k], load(total, x, columns[k] * width + tile, live), total)
                store(total, out, row * width + tile, live)

    spmm.__qualname__ = f"spmm_{lanes}"  # each tile size needs its own cache file and symbol
    return loop(spmm)


@cache
def _sddmm(lanes: int) -> RowLoop:
    def sddmm(
        start: int, stop: int, pointers: Array, columns: Array, left: Array, right: Array, width: int, out: Array
    ) -> None:
        zero = zeros(left, lanes)
        for row in range(start, stop):
            for tile in range(0, width, lanes):
                live = min(width - tile, lanes)
                own = load(zero, left, row * width + tile, live)
                for k in range(unsigned(pointers[row]), unsigned(pointers[row + 1])):
                    part = sum_lanes(multiply_add(own, load(zero, right, columns[k] * width + tile, live), zero))
                    out[k] = out[k] + part if tile else part

    sddmm.__qualname__ = f"sddmm_{lanes}"
    return loop(sddmm)


@cache
def _spmm_largest(lanes: int) -> RowLoop:
    def spmm_largest(
        start: int, stop: int, pointers: Array, columns: Array, values: Array, x: Array, width: int, out: Array
    ) -> None:
        for row in range(start, stop):
            first, end = unsigned(pointers[row]), unsigned(pointers[row + 1])
            for tile in range(0, width, lanes):
                best, live = zeros(x, lanes), min(width - tile, lanes)
                for k in range(first, end):
                    term = multiply(values[k], load(best, x, columns[k] * width + tile, live))
                    best = term if k == first else maximum(best, term)
                store(best, out, row * width + tile, live)

    spmm_largest.__qualname__ = f"spmm_largest_{lanes}"
    return loop(spmm_largest)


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
