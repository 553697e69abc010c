"""Products of a CSR structure with dense matrices. Values are in the structure's own order."""

from functools import cache
from math import prod
from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array, aligned_empty, index_type
from atenshim._kernels.copying import contiguous_1d
from atenshim._kernels.csr import Csr
from atenshim._kernels.maps import run_blocks
from atenshim._kernels.pool import get_num_threads, run_ranges, split_by_entries
from atenshim._kernels.rows import upcast_halves
from atenshim._kernels.stand_ins import loops_for
from atenshim._kernels.tuning import BLOCK, PARALLEL_SCIPY_FROM, SCIPY_FROM, UNGROUPED_UP_TO

_DOT_LANES = 8  # a dot product keeps this many running sums


@cache
def scipy_rounds_each_term() -> bool:
    """As loops do. Builds for some processors fuse a multiplication with its addition."""
    row, near_one = Csr((1, 2), np.array([0, 2]), np.array([0, 1])), 1 + 2**-27
    return bool(row.scipy(np.array([-1, near_one])) @ np.array([1, near_one]) == 2**-26)


def _bounds(matrix: Csr, width: int) -> list[int]:
    return split_by_entries(matrix.pointers, 1 + width // 8)


def spmm(matrix: Csr, values: Array, x: Array) -> Array:
    """matrix @ x, for a vector or a matrix x. A row's terms are added in order.

    With values of shape (entries, heads), x is (columns, heads, channels), and each head has a product of its own.
    """
    dtype, width = values.dtype, prod(x.shape[1:])
    if dtype.itemsize == 2:
        values, x = upcast_halves(values), upcast_halves(x)
    kernel = "products.spmv" if width == 1 else "products.spmm"
    if loops := loops_for(kernel, len(values), values.dtype, width, scipy_rounds_each_term, x.shape[2:]):
        out = aligned_empty((matrix.shape[0], *x.shape[1:]), values.dtype)
        loop = loops.spmv if width == 1 else loops.spmm(x.shape[-1], values.itemsize)
        operands = (matrix.pointers, matrix.columns, contiguous_1d(values), contiguous_1d(x), width, out.reshape(-1))
        run_ranges(loop, _bounds(matrix, width), *operands)
    elif values.ndim == 2:
        out = np.stack([spmm(matrix, contiguous_1d(values[:, head]), x[:, head]) for head in range(x.shape[1])], 1)
    elif len(values) * width < PARALLEL_SCIPY_FROM or get_num_threads() == 1:
        out = matrix.scipy(values) @ x
    else:
        out, x = aligned_empty((matrix.shape[0], *x.shape[1:]), values.dtype), np.ascontiguousarray(x)

        def multiply(start: int, stop: int) -> None:
            rows, own = matrix.part(start, stop)
            out[start:stop] = rows.scipy(values[own]) @ x

        run_ranges(multiply, _bounds(matrix, width))
    return out.astype(dtype, copy=False)


def may_stay_ungrouped(values: Array, x: Array) -> bool:
    """Whether one such product is quicker without a sort, and would round as the later ones do."""
    return len(values) >= SCIPY_FROM and x.size <= UNGROUPED_UP_TO * len(x) and scipy_rounds_each_term()


def ungrouped_spmm(matrix: Any, x: Array) -> Array:
    """`spmm` for a SciPy COO or CSC array, which needs no sort. The terms meet in the same order: same bits."""
    product: Array = matrix @ upcast_halves(x)
    return product.reshape(matrix.shape[0], *x.shape[1:]).astype(x.dtype, copy=False)


def _in_pieces(side: Array, lanes: int) -> Array:
    """With the last dim as (pieces, lanes), filled up with zeros."""
    *leading, width = side.shape
    pieces = -(-width // lanes)
    if width % lanes:
        padded = np.zeros((*leading, pieces * lanes), side.dtype)
        padded[..., :width] = side
        side = padded
    return contiguous_1d(side).reshape(*leading, pieces, lanes)


def sddmm(matrix: Csr, left: Array, right: Array) -> Array:
    """(left @ right.T) at the stored positions only. Operands of shape (rows, heads, channels) give one for each head.

    Each lane adds its terms in order, and then neighbouring lanes are added in pairs. Both ways can keep that order.
    """
    if left.ndim == 1:
        left, right = left[:, None], right[:, None]
    dtype, channels, shape = left.dtype, left.shape[-1], (len(matrix.columns), *left.shape[1:-1])
    count, heads = shape[0], prod(shape[1:])
    if not channels or not count:
        return np.zeros(shape, dtype)
    lanes = min(1 << (channels - 1).bit_length(), _DOT_LANES)
    loops = loops_for("products.sddmm", count, upcast_halves(left[:0]).dtype, heads * channels, form=heads)
    if not loops and left.ndim == 3:
        return np.stack([sddmm(matrix, left[:, head], right[:, head]) for head in range(heads)], 1)
    left, right = (_in_pieces(upcast_halves(side), lanes) for side in (left, right))
    out, pieces = np.empty(shape, left.dtype), left.shape[-2]
    if loops:
        operands = (matrix.pointers, matrix.columns, left.reshape(-1), right.reshape(-1), out.reshape(-1))
        run_ranges(loops.sddmm(lanes, pieces * lanes, heads), _bounds(matrix, heads * channels), *operands)
        return out.astype(dtype, copy=False)
    rows, left, right = matrix.rows, left.reshape(-1, lanes), right.reshape(-1, lanes)

    def dot_products(block: slice) -> None:
        in_left, in_right = (np.multiply(index[block], pieces, dtype=np.intp) for index in (rows, matrix.columns))
        sums = np.zeros(len(in_left) * lanes, left.dtype)
        for piece in range(pieces):
            terms = left[piece:].take(in_left, axis=0)
            terms *= right[piece:].take(in_right, axis=0)
            sums += terms.reshape(-1)
        while len(sums) > len(in_left):
            sums = sums[::2] + sums[1::2]
        out[block] = sums

    run_blocks(dot_products, count, 2 * lanes)
    return out.astype(dtype, copy=False)


def spmm_extreme(matrix: Csr, values: Array, x: Array, largest: bool, with_winners: bool) -> tuple[Array, Array]:
    """Each row's largest or smallest term, or 0 for an empty row. NaN wins.

    If asked, also the position of the first entry that gives it, or the number of entries for an empty row.
    """
    dtype, width, count = values.dtype, x.shape[1], len(values)
    values, x = upcast_halves(values) if largest else -upcast_halves(values), upcast_halves(x)
    out = aligned_empty((matrix.shape[0], width), values.dtype)
    winners = np.full(out.shape if with_winners else 0, count, index_type(count))
    if loops := loops_for("products.spmm_largest", count, values.dtype, width):
        operands = (matrix.pointers, matrix.columns, contiguous_1d(values), contiguous_1d(x), width, out.reshape(-1))
        run_ranges(loops.spmm_largest(width, values.itemsize), bounds := _bounds(matrix, width), *operands)
        if with_winners:
            run_ranges(loops.find_winners, bounds, *operands, winners.reshape(-1))
    else:
        out.fill(0)
        if count and width:
            _largest_by_length(matrix, values, np.ascontiguousarray(x), out, winners)
    return (out if largest else np.subtract(0, out, out=out)).astype(dtype, copy=False), winners


def _largest_by_length(matrix: Csr, values: Array, x: Array, out: Array, winners: Array) -> None:
    """Rows of like length make one box of terms, in which the shorter ones repeat their last."""
    from scipy.sparse import csr_array

    by_length = matrix.lengths.argsort()
    lengths, width = matrix.lengths[by_length], x.shape[1]
    boxes, stop = [], len(lengths)
    while stop and (longest := int(lengths[stop - 1])):
        start = max(int(lengths.searchsorted(longest // 2, "right")), stop - 1 - 2 * BLOCK // (longest * width))
        boxes.append((slice(start, stop), longest))
        stop = start

    def reduce_box(number: int, _next: int) -> None:
        box, longest = boxes[number]
        rows = by_length[box]
        firsts = matrix.pointers[rows]
        at = (firsts + np.minimum(np.arange(longest)[:, None], lengths[box] - 1)).reshape(-1)
        steps = np.arange(len(at) + 1, dtype=index_type(len(at)))
        one_per_row = csr_array((values.take(at), matrix.columns.take(at), steps), (len(at), len(x)))
        terms = (one_per_row @ x).reshape(longest, len(rows), width)
        out[rows] = terms.max(0)
        if winners.size:
            winners[rows] = firsts[:, None] + terms.argmax(0)

    run_ranges(reduce_box, range(len(boxes) + 1))
