"""Loops behind `_kernels.sparse_products`: Gustavson's algorithm, with a bitmap that yields columns in order."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned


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
    # A bit per column, a bit per word of those, and a bit per word of those.
    leaves, twigs, trunks = (
        np.zeros(width // 64 + 1, np.uint64),
        np.zeros(width // 4096 + 1, np.uint64),
        np.zeros(width // 262144 + 1, np.uint64),
    )
    for row in range(start, stop):
        for i in range(unsigned(pointers_a[row]), unsigned(pointers_a[row + 1])):
            inner, scale = unsigned(a[i]), a_values[i]
            for j in range(unsigned(pointers_b[inner]), unsigned(pointers_b[inner + one])):
                column = unsigned(b[j])
                sums[column] += scale * b_values[j]
                leaf = column >> six
                leaves[leaf] |= one << (column & low_six)
                twigs[leaf >> six] |= one << (leaf & low_six)
                trunks[leaf >> six >> six] |= one << (leaf >> six & low_six)
        k, trunk = unsigned(pointers[row]), unsigned(0)
        while k < unsigned(pointers[row + 1]):
            trunk_bits, trunks[trunk] = trunks[trunk], 0
            while trunk_bits:
                twig, trunk_bits = trunk << six | lowest_bit(trunk_bits), trunk_bits & (trunk_bits - one)
                twig_bits, twigs[twig] = twigs[twig], 0
                while twig_bits:
                    leaf, twig_bits = twig << six | lowest_bit(twig_bits), twig_bits & (twig_bits - one)
                    leaf_bits, leaves[leaf] = leaves[leaf], 0
                    while leaf_bits:
                        column, leaf_bits = leaf << six | lowest_bit(leaf_bits), leaf_bits & (leaf_bits - one)
                        columns[k], values[k], sums[column] = column, sums[column], 0
                        k += one
            trunk += one
