"""Loops behind `_kernels.copying`: out = source.T, over a range of the longer dim.

The inner loop runs along that dim, so that each cache line there is used whole before a large stride evicts it.
"""

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned

_STRIP = 256


@loop
def transpose_by_rows(start: int, stop: int, source: Array, out: Array) -> None:
    for first in range(start, stop, _STRIP):
        rows, grouped = range(unsigned(first), unsigned(min(first + _STRIP, stop))), len(source) // 4 * 4
        for column in range(unsigned(0), unsigned(grouped), unsigned(4)):  # four streams hide each other's misses
            for row in rows:
                for lane in range(unsigned(4)):
                    out[row, column + lane] = source[column + lane, row]
        for column in range(grouped, len(source)):
            for row in rows:
                out[row, column] = source[column, row]


@loop
def transpose_by_columns(start: int, stop: int, source: Array, out: Array) -> None:
    for first in range(start, stop, _STRIP):
        for row in range(unsigned(len(out))):
            for column in range(unsigned(first), unsigned(min(first + _STRIP, stop))):
                out[row, column] = source[column, row]
