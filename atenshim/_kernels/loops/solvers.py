"""Loops behind `_kernels.solvers`: substitution in a triangular CSR matrix, in place on the right-hand sides."""

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned


@loop
def substitute_by_row(
    pointers: Array, columns: Array, values: Array, diagonal: Array, backward: bool, x: Array
) -> None:
    size, width = x.shape
    for step in range(size):
        row = size - 1 - step if backward else step
        for k in range(unsigned(pointers[row]), unsigned(pointers[row + 1])):
            if columns[k] != row:
                for lane in range(width):
                    x[row, lane] -= values[k] * x[unsigned(columns[k]), lane]
        for lane in range(width):
            x[row, lane] /= diagonal[row]


@loop
def substitute_by_column(
    pointers: Array, columns: Array, values: Array, diagonal: Array, backward: bool, x: Array
) -> None:
    """Solves with the transpose."""
    size, width = x.shape
    for step in range(size):
        row = size - 1 - step if backward else step
        for lane in range(width):
            x[row, lane] /= diagonal[row]
        for k in range(unsigned(pointers[row]), unsigned(pointers[row + 1])):
            if columns[k] != row:
                for lane in range(width):
                    x[unsigned(columns[k]), lane] -= values[k] * x[row, lane]
