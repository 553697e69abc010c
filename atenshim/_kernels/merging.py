"""The union and the intersection of two CSR structures with sorted, distinct columns."""

import numpy as np

from atenshim._kernels.arrays import Array, index_type
from atenshim._kernels.ordering import expand_pointers, find, runs
from atenshim._kernels.pool import run_ranges, split_by_entries
from atenshim._kernels.tuning import is_tuned


def merge(
    pointers_a: Array, a: Array, pointers_b: Array, b: Array, span: int, union: bool
) -> tuple[Array, Array, Array, Array]:
    """Pointers, columns, and each entry's position in either operand, or -1.

    Columns are below `span`. A span of 0 says that they also increase from row to row.
    """
    positions = index_type(len(a) + len(b))
    if not is_tuned(len(a) + len(b)):
        keys_a, keys_b = (expand_pointers(p).astype(np.int64) * span + c for p, c in ((pointers_a, a), (pointers_b, b)))
        if union:
            keys = runs(np.sort(np.concatenate([keys_a, keys_b])))[0]
            left, right = np.full((2, len(keys)), -1, positions)
            left[keys.searchsorted(keys_a)], right[keys.searchsorted(keys_b)] = np.arange(len(a)), np.arange(len(b))
        else:
            left, right = find(keys_b, keys_a)
            keys = keys_a[left]
        return keys.searchsorted(np.arange(len(pointers_a)) * span), keys % span if span else keys, left, right
    from atenshim._kernels.loops import merging as loops

    operands = (pointers_a.astype(positions, copy=False), a, pointers_b.astype(positions, copy=False), b)
    bounds, pointers = split_by_entries(pointers_a.astype(np.int64) + pointers_b), np.zeros(len(pointers_a), positions)
    run_ranges(loops.count, bounds, *operands, union, pointers)
    count = int(pointers.cumsum(out=pointers)[-1])
    columns, left, right = np.empty(count, a.dtype), np.empty(count, positions), np.empty(count, positions)
    run_ranges(loops.unite if union else loops.intersect, bounds, *operands, pointers, columns, left, right)
    return pointers, columns, left, right
