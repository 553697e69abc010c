"""The product of two CSR structures. Every structural hit is stored, even where its terms cancel, in column order."""

from itertools import pairwise

import numpy as np

from atenshim._kernels.arrays import Array, index_type
from atenshim._kernels.copying import contiguous_1d
from atenshim._kernels.csr import Csr
from atenshim._kernels.ordering import compress_rows, concatenated_ranges, runs, sort_keys
from atenshim._kernels.pool import run_ranges, split_by_entries
from atenshim._kernels.rows import add_rows, take_rows, upcast_halves
from atenshim._kernels.tuning import GRAIN, TERMS_AT_ONCE, is_tuned


def terms_before_rows(a: Csr, b: Csr) -> Array:
    """Like pointers, but counting the multiplications that each row of a @ b takes."""
    before_entries = np.zeros(len(a.columns) + 1, np.int64)
    before_entries[1:] = take_rows(b.lengths, a.columns)
    np.add.accumulate(before_entries, out=before_entries)
    return before_entries[a.pointers]


def row_blocks(work: Array) -> list[tuple[int, int]]:
    """Ranges of rows whose terms are few enough to list."""
    cuts = work.searchsorted(np.arange(TERMS_AT_ONCE, work[-1], TERMS_AT_ONCE)).tolist()
    return list(pairwise([0, *cuts, len(work) - 1]))


def terms(a: Csr, b: Csr, rows: tuple[int, int]) -> tuple[Array, Array, Array]:
    """For each multiplication in these rows of a @ b: its entry of a, its entry of b, and its cell's key."""
    first, last = a.pointers[rows[0]], a.pointers[rows[1]]
    inner = a.columns[first:last]
    lengths = b.lengths[inner]
    left, right = np.arange(first, last).repeat(lengths), concatenated_ranges(b.pointers[inner], lengths)
    return left, right, a.rows[left].astype(np.int64) * b.shape[1] + b.columns[right]


def spgemm(a: Csr, a_values: Array, b: Csr, b_values: Array) -> tuple[Csr, Array]:
    dtype, shape, work = a_values.dtype, (a.shape[0], b.shape[1]), terms_before_rows(a, b)
    a_values, b_values = upcast_halves(a_values), upcast_halves(b_values)
    multiply = _in_loops if is_tuned(int(work[-1]), a_values.dtype, width=8) else _by_sorting
    pointers, columns, values = multiply(a, a_values, b, b_values, work)
    return Csr(shape, pointers, columns), values.astype(dtype, copy=False)


def _by_sorting(a: Csr, a_values: Array, b: Csr, b_values: Array, work: Array) -> tuple[Array, Array, Array]:
    """Not SciPy's product, which drops the entries that cancel."""
    all_keys, all_values = [], []
    for block in row_blocks(work):
        left, right, keys = terms(a, b, block)
        keys, order = sort_keys(keys, a.shape[0] * b.shape[1])
        keys, run = runs(keys)
        products = (a_values[left] * b_values[right])[order]
        all_keys.append(keys)
        all_values.append(products if run is None else add_rows(products, run, len(keys)))
    rows, columns = np.divmod(np.concatenate(all_keys), max(b.shape[1], 1))
    return compress_rows(rows, a.shape[0]), columns, np.concatenate(all_values)


def _in_loops(a: Csr, a_values: Array, b: Csr, b_values: Array, work: Array) -> tuple[Array, Array, Array]:
    from atenshim._kernels.loops import sparse_products as loops

    structure, width = (a.pointers, a.columns, b.pointers, b.columns), b.shape[1]
    bounds, pointers = split_by_entries(work, grain=max(width, GRAIN)), np.zeros(a.shape[0] + 1, np.int64)
    run_ranges(loops.count, bounds, *structure, width, pointers)
    count = int(pointers.cumsum(out=pointers)[-1])
    columns, values = np.empty(count, index_type(width)), np.empty(count, a_values.dtype)
    run_ranges(
        loops.fill,
        bounds,
        *structure,
        contiguous_1d(a_values),
        contiguous_1d(b_values),
        width,
        pointers,
        columns,
        values,
    )
    return pointers, columns, values
