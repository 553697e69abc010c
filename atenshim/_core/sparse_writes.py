"""Where a write to a sparse tensor goes: into its values, into new ones, or on to the tensor that it views."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from atenshim._core.sparse_views import SparseView
from atenshim._core.storage import SparseStorage
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim.c10 import Layout

# The in-place ops that torch has for COO tensors. The first kind give the tensor new values, and leave the old alone.
_TAKE_NEW_VALUES = frozenset(("add", "copy", "mul", "sub", "zero"))
_WRITE_IN_VALUES = frozenset(
    "abs asin asinh atan atanh ceil conj_physical deg2rad div erf erfinv expm1 floor floor_divide frac log1p "  # noqa: SIM905
    "nan_to_num neg rad2deg relu round sgn sign sin sinh sqrt tan tanh trunc".split()
)


class Write(NamedTuple):
    """How torch treats a write. The default is one that it refuses, which then acts as on a strided tensor."""

    torch_runs: bool = False
    takes_new_values: bool = False
    lowers_flag: bool = False  # `is_coalesced()`, which decides whether a later conversion shares the values

    @classmethod
    def by(cls, op_name: str, target: Tensor, operands: Sequence[object] = ()) -> Write:
        """The write of an op's in-place form. A compressed tensor's aliases see every write, in torch too."""
        if not target.is_sparse or op_name not in _TAKE_NEW_VALUES | _WRITE_IN_VALUES:
            return cls()
        if op_name in _WRITE_IN_VALUES:
            return cls(torch_runs=not any(getattr(operand, "ndim", 0) for operand in operands))
        is_by_coo = all(isinstance(operand, Tensor) and operand.is_sparse for operand in operands[:1])
        return cls(is_by_coo or op_name == "mul", True, lowers_flag=op_name == "mul" and not is_by_coo)


BEYOND_TORCH = Write()


def overlaps_itself(array: Array) -> bool:
    """Whether the array is expanded, so that several of its elements are one place in memory."""
    return any(size > 1 and not step for size, step in zip(array.shape, array.strides, strict=True))


def reaches_root(view: SparseView, write: Write) -> bool:
    """Whether a write to a view is passed on. If not, the view becomes a tensor of its own, as it does in torch."""
    if view.origin.torch_runs and write.torch_runs:
        return not (view.origin.is_copy or write.takes_new_values or view.has_parted)
    if view.has_parted:
        raise RuntimeError(
            "this row, transpose or other view of a COO tensor cannot pass the write on, since its source has changed "
            "after it was taken. Take it again, or clone() it."
        )
    return True


def fits_in_values(old: SparseStorage, new: SparseStorage) -> bool:
    """Whether the two store the same entries in the same order, and the old values can be written to."""
    values, before, after = old.values, old.pattern, new.pattern
    if values.shape != new.values.shape or not values.flags.writeable or overlaps_itself(values):
        return False
    return before is after or (
        (before.layout, before.block, before.shape, before.index_dtype)
        == (after.layout, after.block, after.shape, after.index_dtype)
        and np.array_equal(before.keys, after.keys)
    )


def write_in_values(target: Tensor, storage: SparseStorage, new: SparseStorage, write: Write) -> None:
    """Write to the target's values, which are, or lie in, those of `storage`."""
    assert target._sparse is not None
    target._sparse.values[...] = new.values
    target._count_write()
    storage.writes_beyond_torch += not write.torch_runs


def take_entries(target: Tensor, new: SparseStorage, write: Write, is_recorded: bool) -> None:
    """Give the target the entries of `new`, passing nothing on.

    A recorded write leaves the old values alone, since other tensors on them would keep their old history.
    """
    storage = target._sparse
    assert storage is not None
    old = storage.current()
    if write.lowers_flag and new.nnz > 1:
        new = SparseStorage(new.pattern.as_coo(), new.values)
    if write.takes_new_values and (target._requires_grad or not target._stands_for_source):
        target._part_from_aliases(storage := storage.successor(new))
    elif is_recorded or write.takes_new_values or not fits_in_values(old, new):
        is_same = old.pattern is new.pattern and old.layout is not Layout.Sparse
        storage.replace(old.sharing_indices(new.pattern, new.values) if is_same else new)
    else:
        if storage is not old:
            storage.replace(old)
        if new.pattern.coalesced and not old.pattern.coalesced:
            storage.relabel(new.pattern)
        return write_in_values(target, storage, new, write)
    storage.writes_beyond_torch += not write.torch_runs
    return None
