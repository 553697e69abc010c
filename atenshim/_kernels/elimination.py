"""What the gradient of a sparse LU factorisation needs, and SciPy lacks. Rows have sorted, distinct columns.

Both loops are plain Python, which is compiled only for work that repays it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.csr import Csr
from atenshim._kernels.tuning import is_tuned

_INTERPRETER_COST = 256  # an entry takes about as long in Python as this many take in NumPy


def _fill_rows(pointers: Array, columns: Array) -> tuple[Array, Array]:
    """Each row gains the columns of U's row k for each k left of its diagonal, those that it has gained included."""
    size = len(pointers) - 1
    starts, diagonals, seen_in = np.zeros(size + 1, np.int64), np.empty(size, np.int64), np.full(size, -1)
    filled = np.empty(len(columns) + size, columns.dtype)
    for row in range(size):
        start = starts[row]
        if len(filled) < start + size:
            filled = np.concatenate((filled, filled))
        filled[start], seen_in[row], end = row, row, start + 1
        visited = start
        while visited < end:
            k = filled[visited]
            visited += 1
            if k <= row:
                for column in (
                    columns[pointers[k] : pointers[k + 1]] if k == row else filled[diagonals[k] : starts[k + 1]]
                ):
                    if seen_in[column] != row:
                        filled[end], seen_in[column] = column, row
                        end += 1
        filled[start:end].sort()
        starts[row + 1], diagonals[row] = end, start + np.searchsorted(filled[start:end], row)
    return starts, filled[: starts[size]].copy()


def _undo_rows(pointers: Array, columns: Array, diagonals: Array, packed: Array, gradient: Array) -> None:
    """Row-wise elimination, differentiated step by step from its last to its first."""
    by_column = np.zeros(len(diagonals), gradient.dtype)
    for row in range(len(diagonals) - 1, -1, -1):
        for entry in range(pointers[row], pointers[row + 1]):
            by_column[columns[entry]] = gradient[entry]
        for entry in range(diagonals[row] - 1, pointers[row] - 1, -1):
            k, multiplier, total = columns[entry], packed[entry], gradient[entry]
            for above in range(diagonals[k] + 1, pointers[k + 1]):
                total -= by_column[columns[above]] * packed[above]
                gradient[above] -= by_column[columns[above]] * multiplier
            by_column[k] = gradient[entry] = total / packed[diagonals[k]]
            gradient[diagonals[k]] -= by_column[k] * multiplier


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    from atenshim._kernels.loops.compiler import loop

    return loop(function)


def _run(function: Callable[..., Any], matrix: Csr, *args: Array) -> Any:
    is_large = is_tuned(len(matrix.columns), width=_INTERPRETER_COST)
    return (_compiled(function) if is_large else function)(matrix.pointers, matrix.columns, *args)


def filled_structure(matrix: Csr) -> Csr:
    """Every cell that L or U can have when no rows are swapped. SuperLU leaves out those that come to zero."""
    return Csr(matrix.shape, *_run(_fill_rows, matrix))


def lu_gradient(filled: Csr, packed: Array, gradient: Array) -> Array:
    """A matrix's gradient from that of its `packed` factors, all three on the `filled` structure."""
    result = np.array(gradient, packed.dtype)
    _run(_undo_rows, filled, np.flatnonzero(filled.rows == filled.columns), np.ascontiguousarray(packed), result)
    return result
