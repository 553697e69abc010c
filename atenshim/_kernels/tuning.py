"""Every size at which a kernel changes its way. `stand_ins` has the rule that reads the part on loops."""

import os
import warnings
from functools import cache
from typing import Any

import numpy as np

from atenshim._kernels.interrupts import holding_ctrl_c

# For tests: with the second figure of each row, small inputs take the ways that large ones do.
_LOWERED = bool(os.environ.get("ATENSHIM_LOWER_THRESHOLDS"))


def _size(usual: int, lowered: int) -> int:
    return lowered if _LOWERED else usual


# Sparse structure, in entries.
SCIPY_FROM = _size(1 << 12, 8)  # SciPy's compiled routines repay its import and its constructors' checks
PARALLEL_SCIPY_FROM = _size(1 << 22, 64)  # times columns: a product on SciPy repays being cut into ranges of rows
TERMS_AT_ONCE = _size(1 << 20, 8)  # multiplications that a base lists at a time
UNGROUPED_UP_TO = 16  # dense columns, for which a first product does not repay sorting the entries by row
SPARE_POINTERS = _size(1 << 10, 0)  # pointers that cost nothing to speak of, however few the entries
POINTERS_PER_ENTRY = 4  # up to which counting beats sorting

# Linear algebra.
LAPACK_UP_TO = 64 * 64  # cells of a sparse matrix, for which LAPACK is done before SuperLU has started
TINY_MATRIX_UP_TO = 3  # rows and columns, for which a dense product costs less than calling BLAS does
CELLS_PER_ENTRY = 8  # up to which a strided copy costs about what the entries do
PATHS_PER_ENTRY = 64  # multiplications in a power of a matrix, past which its exponential counts as filling in
POOLED_SOLVE_FROM = _size(1 << 17, 8)  # entries, from which a solver's products may take the cores from BLAS

# Dense arrays, in elements.
PARALLEL_FROM = _size(1 << 18, 32)  # a map repays waking a thread
BLOCK = _size(1 << 17, 8)  # a composite kernel's temporaries stay in cache
ARRANGE_FROM = _size(1 << 10, 4)  # copying or reshaping, to reach a quicker NumPy call, repays itself
FORMULA_FROM = _size(1 << 13, 256)  # working out how operands lie, for a loop, repays itself
UNROLL_UP_TO = 256  # the longest row whose length is compiled into a loop
SHORT_ROW = _size(48, 4)  # up to which a row is too short for NumPy's inner loop
SCATTER_BY_PRODUCT_FROM = _size(1 << 15, 8)  # SciPy's product beats np.add.at
QUICK_CAT_UP_TO = _size(1 << 12, 8)  # `cat` leaves its checks to NumPy
PARTITION_FROM = _size(65, 4)  # a lane is partitioned for its top few, and not sorted
UNTOUCHED_PER_TOUCHED = _size(16, 1)  # rows, from which a scatter copies out the touched ones alone

# Gathers of rows that are deferred, in the hope that a scatter follows.
DEFER_FROM = _size(1 << 16, 0)  # elements, from which sorting the edges costs less than building them
MESSAGES_PER_ROW = _size(3, 1)  # from which a copy of the source is small beside the result
MESSAGE_WIDTH_FROM = _size(8, 2)  # narrower rows cost no more than their index does
HEAD_WIDTH_FROM = _size(4, 2)  # elements that share one weight, or one dot product
SHARE_INDEX_FROM = _size(1 << 9, 1)  # positions, from which looking for an equal index is worth it
KEPT_INDICES = 16  # how many of the latest outlive the step that made them

# Reductions, in terms.
TREE_FROM = _size(1 << 10, 8)  # adding in sequence drifts
TREE_FAN = _size(64, 2)  # one step of a tree adds this many in sequence
TREE_RUN = _size(1 << 11, 8)  # the inner loop of such a step
TREE_PIECE = _size(1 << 16, 16)  # one call reduces this much of a contiguous row

# Memory, in bytes.
ALIGN_FROM_BYTES = _size(1 << 16, 64)  # an array starts on a cache line
TAKE_OVER_FROM_BYTES = _size(1 << 16, 16)  # a gradient is worth testing for other owners, to save a copy
FILL_SHARE_BYTES = _size(1 << 20, 32)  # filling less takes no longer than waking a thread
FRESH_FROM_BYTES = _size(1 << 25, 1 << 10)  # malloc maps new pages, which come zeroed and cost nothing until touched

# The pool, in elements or entries.
GRAIN = _size(1 << 17, 4)  # the least share that is worth a thread
LIGHT_GRAIN = _size(1 << 18, 4)  # the same, for loops that do next to nothing with each
INTERRUPT_EVERY = 1 << 27  # the most between two chances for Ctrl-C

# Loops. Work is entries times their width, where an entry counts as two at least.
# If this is set, size alone decides for every loop, from this work on.
threshold = int(asked) if (asked := os.environ.get("ATENSHIM_TUNED_THRESHOLD", "0" * _LOWERED)) else None
LOOP_BY_SIZE_FROM = 1 << 20  # the work from which a loop that rounds otherwise than its base stands in

# Loops that give their base's bits, in nanoseconds.
CALL_PRICE = 3e3  # a call that would save less stays on the base
LOOP_PRICE = 5e6  # reading one compiled loop from the disk
NUMBA_PRICE = 4e8  # importing Numba
COMPILE_ALLOWANCE = 1e9  # compiling may take this long, which is less than importing torch does,
COMPILE_SHARE = 1 / 3  # and this share of the program's time so far
# What a loop saves on each element of an entry. One that is not listed counts as saving 1.
SAVINGS: dict[str, float] = {
    "copying.transpose": 0.5,
    "formulas.mapping": 0.3,
    "messages.add_at_ties": 1,
    "merging.intersect": 2,
    "merging.unite": 2,
    "ordering.compare": 0.05,
    "ordering.compress": 0.4,
    "ordering.distribute": 3,
    "ordering.find_disorder": 0.2,
    "ordering.find_in_rows": 30,
    "ordering.narrow": 0.2,
    "ordering.narrow_rows": 0.4,
    "products.sddmm": 0.6,
    "products.spmm": 0.25,
    "products.spmm_largest": 0.7,
    "products.spmv": 0.3,
    "reductions.extreme_of_rows": 0.2,
    "reductions.sum_rows": 0.4,
    "rows.add_wide": 0.3,
    "rows.put_wide": 0.2,
    "rows.take": 0.6,
    "rows.take_wide": 0.05,
    "segments.extreme_of_runs": 1.5,
    "sparse_products.fill": 8,
    "stream.below": 3,
    "stream.swap": 50,
}

FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


def fits_pointers(lines: int, entries: int, generously: bool = False) -> bool:
    """Whether a shape is small enough, beside its entries, for an array with a place for each of `lines`.

    Ask `generously` where the answer decides a result's layout, and not only its speed.
    """
    return lines <= (max(16 * entries, 1 << 20) if generously else POINTERS_PER_ENTRY * entries + SPARE_POINTERS)


@cache
@holding_ctrl_c()
def has_numba() -> bool:
    """Whether loops can be compiled. A Numba that is older than NumPy, for one, is installed but does not import."""
    try:
        import numba
    except (ImportError, OSError) as error:
        if not (isinstance(error, ModuleNotFoundError) and error.name == "numba"):
            warnings.warn(f"Numba fails to import, so large sparse ops are slower: {error}", stacklevel=1)
        return False
    return not numba.config.DISABLE_JIT


def is_tuned(entries: int, dtype: np.dtype[Any] | None = None, width: int = 1) -> bool:
    """Whether size alone calls for a loop over `entries` rows of `width` values. For indices, `dtype` is None."""
    least = LOOP_BY_SIZE_FROM if threshold is None else threshold
    return entries * max(width, 2) >= least and (dtype is None or dtype in FLOATS) and has_numba()
