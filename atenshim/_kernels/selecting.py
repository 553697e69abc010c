"""Picking rows and cells of a CSR structure."""

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.copying import contiguous_1d
from atenshim._kernels.csr import Csr
from atenshim._kernels.ordering import concatenated_ranges
from atenshim._kernels.pool import run_ranges, split_by_entries, split_evenly
from atenshim._kernels.rows import take_rows
from atenshim._kernels.stand_ins import loops_for
from atenshim._kernels.tuning import LIGHT_GRAIN, SCIPY_FROM


def entries_of_rows(matrix: Csr, rows: Array) -> Array:
    """The positions of these rows' entries, row after row."""
    starts = matrix.pointers.take(rows)
    return concatenated_ranges(starts, matrix.pointers[1:].take(rows) - starts)


def select_rows(matrix: Csr, values: Array, rows: Array) -> tuple[Array, Array, Array]:
    """The values, columns and pointers of matrix[rows]."""
    starts, pointers = matrix.pointers.take(rows), np.zeros(len(rows) + 1, np.int64)
    np.add.accumulate(matrix.pointers[1:].take(rows) - starts, out=pointers[1:], dtype=np.int64)
    count = int(pointers[-1])
    if values.ndim == 1 and values.itemsize in (4, 8) and values.flags.c_contiguous:
        if loops := loops_for("ordering.copy_ranges", count):
            bounds, outs = split_by_entries(pointers, grain=LIGHT_GRAIN), []
            for source in (values, matrix.columns):
                outs.append(out := np.empty(count, source.dtype))
                bits = f"f{source.itemsize}"  # a copy needs no loop per dtype
                run_ranges(loops.copy_ranges, bounds, source.view(bits), starts, pointers, out.view(bits))
            return outs[0], outs[1], pointers
        if SCIPY_FROM <= count < 2**31:
            picked = matrix.scipy(values)[rows]
            return picked.data, picked.indices, pointers
    positions = entries_of_rows(matrix, rows)
    return take_rows(values, positions), matrix.columns.take(positions), pointers


def find_cells(matrix: Csr, rows: Array, columns: Array) -> Array:
    """The position of each cell in a structure with sorted, distinct columns, or -1."""
    if loops := loops_for("ordering.find_in_rows", len(rows)):
        out = np.empty(len(rows), matrix.pointers.dtype)
        operands = (matrix.pointers, matrix.columns, contiguous_1d(rows), contiguous_1d(columns), out)
        run_ranges(loops.find_in_rows, split_evenly(len(out), 16), *operands)
        return out
    if not (count := len(matrix.columns)):
        return np.full(len(rows), -1)
    if len(rows) >= max(SCIPY_FROM, count // 8):  # for fewer cells SciPy scans each one's row, however long
        numbers = np.arange(1, count + 1, dtype=matrix.pointers.dtype)  # from 1, since an absent cell gives 0
        found: Array = matrix.scipy(numbers)[rows, columns] - 1
        return found
    last, ends = matrix.pointers.take(rows).astype(np.int64), matrix.pointers[1:].take(rows)
    for bit in reversed(range(int((ends - last).max(initial=0)).bit_length())):
        probe = last + (1 << bit)
        last += ((probe < ends) & (matrix.columns.take(probe, mode="clip") <= columns)) * (1 << bit)
    return np.where((last < ends) & (matrix.columns.take(last, mode="clip") == columns), last, -1)
