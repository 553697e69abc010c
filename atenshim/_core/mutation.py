"""Writing to a tensor. Overwriting is the only mutation that autograd knows; every in-place op reduces to it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from atenshim._core.derivative import is_recorded, record
from atenshim._core.grad_mode import mode
from atenshim._core.graph import Gradients
from atenshim._core.origin import Origin
from atenshim._core.storage import SparseStorage
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.views import View, chained, rearrangement, replay
from atenshim._kernels.arrays import Array
from atenshim._pattern.pattern import Pattern


def writable_array(target: Tensor) -> Array:
    """The array of a strided tensor that is about to be written to outside autograd's view. Counts the write."""
    array = target._array
    flags = array.flags
    if not flags.writeable:
        raise RuntimeError("cannot write to a tensor whose memory is read-only; clone() it first")
    if not flags.c_contiguous and any(
        size > 1 and not step for size, step in zip(array.shape, array.strides, strict=True)
    ):
        raise RuntimeError(
            "unsupported operation: more than one element of the written-to tensor refers to a single memory "
            "location. Please clone() the tensor before performing the operation."
        )
    (target._counter or target._shared_version()).writes += 1
    return array


def check_recordable(target: Tensor) -> None:
    """Refuse a write that autograd would have to record, and could not."""
    view = target._view
    if target.requires_grad and target.is_leaf:
        raise RuntimeError("a leaf Variable that requires grad is being used in an in-place operation.")
    if view is not None and not view.is_followed:
        raise RuntimeError(
            "this view was made in no_grad mode, or of a sparse tensor or of memory that its base has left, so a write "
            "to it cannot be recorded. Write under no_grad(), or clone() it first."
        )
    if view is not None and view.base.requires_grad and view.base.is_leaf:
        raise RuntimeError("a view of a leaf Variable that requires grad is being used in an in-place operation.")


def overwrite(target: Tensor, source: Tensor, from_target: bool = False, by_item: bool = False) -> Tensor:
    """Give `target` the values of `source`, which is of its dtype and kind.

    A strided source broadcasts to the target. A sparse one is taken over, so it must be the caller's own.
    Unless the source came `from_target`, the old value stays in the graph with a gradient of zeros, as in torch.
    """
    view = target._view
    base = target if view is None else view.base
    recorded = is_recorded((target, source, base)) and target.dtype.is_inexact
    if recorded:
        check_recordable(target)
    if target._sparse is None:
        writable_array(target)[...] = source._array
    else:
        if target._origin is not None:
            target._origin = _write_back(target._origin, target, source, by_item)
        _overwrite_sparse(target, source)
    if recorded and view is None:
        node = record("CopyBackwards", [None if from_target else target, source], [target], _copy_gradients)
        node.holds_tensors = False
        node.masks_gradient = not source.requires_grad or (source._node is not None and source._node.masks_gradient)
    elif recorded and view is not None:
        _record_view_write(view, source)
    return target


def _write_back(origin: Origin, old: Tensor, new: Tensor, by_item: bool) -> Origin | None:
    """Pass a write to a sparse slice on to its source. Returns the slice's origin from now on."""
    if (root := origin.root()) is None or not (by_item or origin.takes_every_write) or new._shape != old._shape:
        return None
    before = snapshot(root, [])[0] if is_recorded((root, new)) else root
    overwrite(root, origin.updated_root(before, old, new, root._version), from_target=True)
    return origin._replace(writes=root._version)


def _copy_gradients(grads: Gradients, wanted: Sequence[bool]) -> Gradients:
    assert grads[0] is not None
    return grads[0].detach().clone().zero_() if wanted[0] else None, grads[0]


def _overwrite_sparse(target: Tensor, source: Tensor) -> None:
    old, new = target._sparse, source._sparse
    assert old is not None and new is not None
    target._count_write()
    if _same_entries(old, new.pattern) and old.values.shape == new.values.shape and old.values.flags.writeable:
        old.values[...] = new.values  # an earlier values() stays a view
        target._sparse = old.sharing_indices(new.pattern, old.values)
    else:
        target._sparse = SparseStorage(new.pattern, new.values)


def _same_entries(storage: SparseStorage, pattern: Pattern) -> bool:
    return storage.pattern is pattern or (
        (storage.layout, storage.block, storage.pattern.shape, storage.pattern.index_dtype)
        == (pattern.layout, pattern.block, pattern.shape, pattern.index_dtype)
        and np.array_equal(storage.pattern.keys, pattern.keys)
    )


def _record_view_write(view: View, source: Tensor) -> None:
    base, steps = view.base, view.steps
    shape, dtype = base._shape, base._array.dtype
    memory_order = np.argsort([-step for step in base._array.strides], kind="stable")

    def backward(grads: Gradients, _wanted: Sequence[bool]) -> Gradients:
        assert grads[0] is not None
        like_base = np.empty([shape[dim] for dim in memory_order], dtype).transpose(np.argsort(memory_order))
        rest = overwrite(wrap(like_base), grads[0])
        window = replay(steps, rest)
        written = window.clone()
        overwrite(window, wrap(np.zeros((), window._array.dtype)))
        return rest, written

    record("CopySlices", [base, source], [base], backward).holds_tensors = False


def snapshot(target: Tensor, args: Sequence[Any]) -> list[Any]:
    """The arguments of a recorded in-place op, with the target's old value in its place, since rules may save it."""
    check_recordable(target)
    before = target.clone()
    return [before if arg is target else arg for arg in (target, *args)]


def become(target: Tensor, source: Tensor) -> Tensor:
    """Make `target` stand for `source`, a view of it or its replacement: `t_`, `resize_` and their kind."""
    if mode.recording and target.requires_grad:
        if target.is_leaf:
            raise RuntimeError("a leaf Variable that requires grad is being used in an in-place operation.")
        if source.grad_fn is not None:
            target._set_history(source.grad_fn, source._output)
    if source is not target:
        counter, old = target._shared_version(), target._view
        view = source._view if source._base is not target else None
        if view is not None and view.steps is None and old is not None and old.is_followed:
            step = rearrangement(target._array, source._array)  # a view keeps its history, even under no_grad
            view.steps = step and chained(old.steps, step)
        target._hold_data_of(source)
        target._origin = None
        if view is None:
            target._counter = counter
        target._set_view(view)
        if view is not None and view.is_followed:
            target._follow_base(view)
    target._count_write()
    return target
