"""Writing to a tensor. Overwriting is the only mutation that autograd knows; every in-place op reduces to it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from atenshim._core.conjugates import Mirror
from atenshim._core.derivative import is_recorded, record
from atenshim._core.grad_mode import mode
from atenshim._core.graph import Gradients
from atenshim._core.sparse_views import SparseLink, SparseView, with_part
from atenshim._core.sparse_writes import (
    BEYOND_TORCH,
    Write,
    fits_in_values,
    overlaps_itself,
    reaches_root,
    take_entries,
    write_in_values,
)
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.views import View, chained, rearrangement, replay
from atenshim._kernels.arrays import Array


def writable_array(target: Tensor, may_overlap: bool = False) -> Array:
    """The array of a strided tensor that is about to be written to outside autograd's view. Counts the write.

    As in torch, the ops that assign to indexed cells take an expanded target, and they say that it `may_overlap`.
    """
    array = target._array
    flags = array.flags
    if not flags.writeable:
        raise RuntimeError(
            "cannot write to read-only memory, such as a read-only NumPy array, or the values of a sparse slice whose "
            "entries lie apart in its source. Write to the slice itself, or clone() first."
        )
    if not flags.c_contiguous and not may_overlap and overlaps_itself(array):
        raise RuntimeError(
            "cannot write to an expanded tensor, in which several elements are one place in memory; clone() it first"
        )
    (target._counter or target._shared_version()).writes += 1
    return array


def check_recordable(target: Tensor) -> None:
    """Refuse a write that autograd would have to record, and could not."""
    view = target._view
    if target.requires_grad and target.is_leaf:
        raise RuntimeError(
            "autograd cannot record an in-place write to a leaf Variable; use no_grad() for one that requires grad"
        )
    if view is not None and not view.is_followed:
        raise RuntimeError(
            "this view was made in no_grad mode, or of a sparse tensor's values or of memory that its base has left, "
            "so a write to it cannot be recorded. Write under no_grad(), or clone() it first."
        )
    if view is not None and view.base.requires_grad and view.base.is_leaf:
        raise RuntimeError(
            "autograd cannot record an in-place write through a view of a leaf; use no_grad() for one that "
            "requires grad"
        )


def overwrite(target: Tensor, source: Tensor, from_target: bool = False, write: Write = BEYOND_TORCH) -> Tensor:
    """Give `target` the values of `source`, which is of its dtype and kind.

    A strided source broadcasts to the target. A sparse one is taken over, so it must be the caller's own, and `write`
    says which aliases see it. Unless the source came `from_target`, the old value stays in the graph with a gradient
    of zeros, as in torch.
    """
    view = target._view
    base = target if view is None else view.base
    recorded = is_recorded((target, source, base)) and target.dtype.is_inexact
    if recorded:
        check_recordable(target)
    if target._sparse is None:
        if type(mirror := target._placeholder) is Mirror:
            writable_array(target._alias()._hold(mirror.source))[...] = mirror.flip(source._array)
        else:
            writable_array(target)[...] = source._array
        if recorded and view is not None:
            _record_view_write(view, source)
            return target
    elif _overwrite_sparse(target, source, write, recorded):
        return target
    if recorded:
        node = record("CopyBackwards", [None if from_target else target, source], [target], _copy_gradients)
        node.holds_tensors = False
    return target


def _overwrite_sparse(target: Tensor, source: Tensor, write: Write, recorded: bool) -> bool:
    """Returns whether the write went to the target's base, from which its history then comes."""
    storage, link = target._sparse, target._view
    assert storage is not None and source._sparse is not None
    new = source._sparse.current()
    if not (isinstance(storage, SparseView) and reaches_root(storage, write)):
        if new.shape != storage.shape:
            target._anchor = None
        take_entries(target._set_view(None), new, write, recorded)
        return False
    if new.shape != storage.shape:
        raise RuntimeError(f"a view of size {list(storage.shape)} cannot be resized to {list(new.shape)}")
    origin = storage.origin
    write = write if origin.torch_runs and write.torch_runs else BEYOND_TORCH
    if not recorded and origin.storage.origin is None and storage.shares_values and fits_in_values(storage, new):
        write_in_values(target, origin.storage, new, write)
    elif isinstance(link, SparseLink) and link.reaches_base:
        overwrite(link.base, with_part(link.path, link.base, source), from_target=True, write=write)
        return True
    else:
        overwrite(origin.root, with_part(origin.steps, origin.root, source.detach()), write=write)
        target._set_view(None)
    return False


def _copy_gradients(grads: Gradients, wanted: Sequence[bool]) -> Gradients:
    assert grads[0] is not None
    return grads[0].detach().clone().zero_() if wanted[0] else None, grads[0]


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


def snapshot(target: Tensor, args: Sequence[Any], may_be_saved: bool = True) -> list[Any]:
    """The arguments of a recorded in-place op, with the target's old value in its place, since rules may save it."""
    check_recordable(target)
    before = target.clone() if may_be_saved else target
    return [before if arg is target else arg for arg in (target, *args)]


def become(target: Tensor, source: Tensor) -> Tensor:
    """Make `target` stand for `source`, a view of it or its replacement: `t_`, `resize_` and their kind."""
    if mode.recording and target.requires_grad:
        if target.is_leaf:
            check_recordable(target)
        if source.grad_fn is not None:
            target._set_history(source.grad_fn, source._output)
    if source is not target:
        counter, old = target._shared_version(), target._view
        view = source._view if source._base is not target else None
        if view is None and isinstance(source._sparse, SparseView):
            source._sparse.leave_root()
        if view is not None and source._sparse is None and view.steps is None and old is not None and old.is_followed:
            step = rearrangement(target._array, source._array)  # a view keeps its history, even under no_grad
            view.steps = step and chained(old.steps, step)
        target._hold_data_of(source)
        target._anchor = None
        if view is None:
            target._counter = counter
        target._set_view(view)
        if view is not None and view.is_followed:
            target._follow_base(view)
    target._count_write()
    return target
