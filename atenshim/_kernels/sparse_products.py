"""The product of two CSR structures. Every structural hit is stored, even where its terms cancel, in column order."""

from itertools import pairwise
from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array, index_type
from atenshim._kernels.copying import contiguous_1d
from atenshim._kernels.csr import Csr
from atenshim._kernels.ordering import compress_rows, concatenated_ranges, factorize
from atenshim._kernels.pool import run_ranges, split_by_entries
from atenshim._kernels.products import scipy_rounds_each_term
from atenshim._kernels.rows import add_rows, take_rows, take_rows_or_zero, upcast_halves
from atenshim._kernels.stand_ins import loops_for
from atenshim._kernels.tuning import GRAIN, SCIPY_FROM, TERMS_AT_ONCE
from atenshim.c10.limits import MAX_IMPLICIT_DENSE, check_implicit_dense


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
    if work[-1] > MAX_IMPLICIT_DENSE:  # a column of a and its row of b fill a whole block
        heights = np.bincount(a.columns, minlength=b.shape[0])
        inner = (heights * b.lengths).argmax()
        block = int(heights[inner]), int(b.lengths[inner])
        check_implicit_dense(block, "part of this product", "apply the two factors to a vector one after the other")
    a_values, b_values = upcast_halves(a_values), upcast_halves(b_values)
    if loops := loops_for("sparse_products.fill", int(work[-1]), a_values.dtype, 1, scipy_rounds_each_term):
        pointers, columns, values = _in_loops(loops, a, a_values, b, b_values, work)
    elif work[-1] >= SCIPY_FROM:
        pointers, columns, values = _in_scipy(a, a_values, b, b_values, work)
    else:
        pointers, columns, values = _by_sorting(a, a_values, b, b_values)
    return Csr(shape, pointers, columns), values.astype(dtype, copy=False)


def _by_sorting(a: Csr, a_values: Array, b: Csr, b_values: Array) -> tuple[Array, Array, Array]:
    left, right, keys = terms(a, b, (0, a.shape[0]))
    keys, cells = factorize(keys, a.shape[0] * b.shape[1])
    rows, columns = np.divmod(keys, max(b.shape[1], 1))
    return compress_rows(rows, a.shape[0]), columns, add_rows(a_values[left] * b_values[right], cells, len(keys))


def _in_scipy(a: Csr, a_values: Array, b: Csr, b_values: Array, work: Array) -> tuple[Array, Array, Array]:
    """SciPy drops the sums that are zero. Where there may be some, a product of flags finds their places."""
    bounds, parts = split_by_entries(work, 8, max(8 * b.shape[1], GRAIN)), {}
    is_positive = a_values.dtype.kind == "f" and (least := a_values.min()) > 0 and least * b_values.min() > 0
    right, right_flags = b.scipy(b_values), None if is_positive else b.scipy(np.ones(len(b_values), bool))

    def multiply(start: int, stop: int) -> None:
        rows, own = a.part(start, stop)
        product = (rows.scipy(a_values[own]) @ right).tocsc().tocsr()  # quicker than sorting each row
        pointers, columns, values = product.indptr, product.indices, product.data
        if not is_positive and (hits := rows.scipy(np.ones(len(rows.columns), bool)) @ right_flags).nnz > len(values):
            numbered = type(product)((np.arange(1, len(values) + 1), columns, pointers), product.shape)
            both = hits.tocsc().tocsr() + numbered
            pointers, columns, values = both.indptr, both.indices, take_rows_or_zero(values, both.data - 2)
        parts[start, stop] = np.diff(pointers), columns, values

    run_ranges(multiply, bounds)
    lengths, columns, values = map(np.concatenate, zip(*(parts[rows] for rows in pairwise(bounds)), strict=True))
    return np.cumulative_sum(lengths, dtype=np.int64, include_initial=True), columns, values


def _in_loops(loops: Any, a: Csr, a_values: Array, b: Csr, b_values: Array, work: Array) -> tuple[Array, Array, Array]:
    structure, width = (a.pointers, a.columns, b.pointers, b.columns), b.shape[1]
    bounds, pointers = split_by_entries(work, 8, max(8 * width, GRAIN)), np.zeros(a.shape[0] + 1, np.int64)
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
