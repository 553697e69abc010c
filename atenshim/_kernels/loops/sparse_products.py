"""Loops behind `_kernels.sparse_products`: Gustavson's algorithm, with a bitmap that yields columns in order."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned
from atenshim._kernels.loops.simd import prefetch


def _lowest_bit(_typing: Any, _word: Any) -> Any:
    return types.uint64(types.uint64), lambda _context, builder, _signature, args: builder.cttz(
        args[0], ir.IntType(1)(1)
    )


lowest_bit = intrinsic(_lowest_bit)


@loop
def count(
    start: int, stop: int, pointers_a: Array, a: Array, pointers_b: Array, b: Array, width: int, out: Array
) -> None:
    last_row = np.full(width, -1, pointers_a.dtype)
    for row in range(start, stop):
        distinct, stamp = 0, pointers_a[row]  # unique among the rows that have entries
        for i in range(unsigned(pointers_a[row]), unsigned(pointers_a[row + 1])):
            prefetch(b, pointers_b[unsigned(a[min(i + unsigned(4), unsigned(len(a) - 1))])])
            inner = unsigned(a[i])
            for j in range(unsigned(pointers_b[inner]), unsigned(pointers_b[inner + unsigned(1)])):
                column = unsigned(b[j])
                distinct += last_row[column] != stamp
                last_row[column] = stamp
        out[row + 1] = distinct


@loop
def fill(
    start: int,
    stop: int,
    pointers_a: Array,
    a: Array,
    pointers_b: Array,
    b: Array,
    a_values: Array,
    b_values: Array,
    width: int,
    pointers: Array,
    columns: Array,
    values: Array,
) -> None:
    one, six, low_six = unsigned(1), unsigned(6), unsigned(63)
    sums = np.zeros(width, values.dtype)
    # A bit per column, a bit per word of those, and in a register a bit per 64th of those words.
    spread = unsigned(0)
    while unsigned(width // 4096) >> spread > low_six:
        spread += one
    leaves, twigs = np.zeros(width // 64 + 1, np.uint64), np.zeros(64 << np.int64(spread), np.uint64)
    for row in range(start, stop):
        trunk, k = unsigned(0), unsigned(pointers[row])
        for i in range(unsigned(pointers_a[row]), unsigned(pointers_a[row + 1])):
            ahead = pointers_b[unsigned(a[min(i + unsigned(4), unsigned(len(a) - 1))])]
            prefetch(b, ahead)
            prefetch(b_values, ahead)
            inner, scale = unsigned(a[i]), a_values[i]
            for j in range(unsigned(pointers_b[inner]), unsigned(pointers_b[inner + one])):
                column = unsigned(b[j])
                sums[column] += scale * b_values[j]
                leaf = column >> six
                leaves[leaf] |= one << (column & low_six)
                twigs[leaf >> six] |= one << (leaf & low_six)
                trunk |= one << (leaf >> six >> spread)
        while trunk:
            branch, trunk = lowest_bit(trunk), trunk & (trunk - one)
            for twig in range(branch << spread, (branch + one) << spread):
                twig_bits, twigs[twig] = twigs[twig], 0
                while twig_bits:  # a column at each turn, so that the end of a leaf is no branch to mispredict
                    leaf = twig << six | lowest_bit(twig_bits)
                    column, rest = leaf << six | lowest_bit(leaves[leaf]), leaves[leaf] & (leaves[leaf] - one)
                    columns[k], values[k], sums[column], leaves[leaf] = column, sums[column], 0, rest
                    twig_bits, k = twig_bits & (twig_bits - unsigned(rest == 0)), k + one
