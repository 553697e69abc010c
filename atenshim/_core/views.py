"""What a view remembers of its base, so that autograd can follow writes to either."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from atenshim._core.grad_mode import call_recording
from atenshim._kernels.arrays import Array

if TYPE_CHECKING:
    from atenshim._core.tensor import Tensor

# The steps before, a view op, and its other arguments.
Steps: TypeAlias = "tuple[Steps | None, Callable[..., Tensor], tuple[Any, ...]]"

_LONGEST_CHAIN = 8  # longer ones are shortened, or writes down a chain of views would take quadratic time


class View:
    __slots__ = ("base", "base_array", "base_node", "steps")

    def __init__(self, base: Tensor, steps: Steps | None) -> None:
        """`steps` is None for a view that autograd does not follow, such as one made under no_grad."""
        self.base, self.steps = base, steps
        self.base_node, self.base_array = base._node, base.__dict__.get("_array")

    @property
    def is_followed(self) -> bool:
        """False too once the base has moved to other memory, as by `.data = ` or `resize_`."""
        if self.steps is None:
            return False
        array = self.base.__dict__.get("_array")
        if array is not self.base_array and (undo := rearrangement(array, self.base_array)) is not None:
            self.steps, self.base_array = chained(undo, self.steps), array  # the base has had a `t_` or the like
        return array is self.base_array

    def replayed(self) -> Tensor | None:
        """The view taken anew, with the history that its base has now. None if autograd does not follow it."""
        if not self.is_followed:
            return None
        fresh = call_recording(True, replay, self.steps, self.base)
        if self.base_array is not None and len(unrolled(self.steps)) > _LONGEST_CHAIN:
            self.steps = _in_one_step(self.base_array, fresh) or self.steps
        return fresh


def _long_dims(array: Array) -> list[tuple[int, int]]:
    return [(size, step) for size, step in zip(array.shape, array.strides, strict=True) if size != 1]


def _rearranged(tensor: Tensor, order: list[int], shape: tuple[int, ...]) -> Tensor:
    return tensor.squeeze().permute(order).view(shape)


def rearrangement(old: Array | None, new: Array | None) -> Steps | None:
    """The step from `old` to `new`, if they differ only in the order of their dims and in dims of size 1."""
    if old is None or new is None or (old.ctypes.data, old.dtype) != (new.ctypes.data, new.dtype):
        return None
    before, after = _long_dims(old), _long_dims(new)
    if sorted(before) != sorted(after) or len(set(before)) < len(before):
        return None
    return None, _rearranged, ([before.index(dim) for dim in after], new.shape)


def chained(first: Steps | None, then: Steps) -> Steps:
    return first, lambda base, steps: replay(steps, base), (then,)


def unrolled(steps: Steps | None) -> list[tuple[Callable[..., Tensor], tuple[Any, ...]]]:
    """Each op with its other arguments, from the base outwards."""
    pending = []
    while steps is not None:
        steps, op, args = steps
        pending.append((op, args))
    return pending[::-1]


def replay(steps: Steps | None, base: Tensor) -> Tensor:
    """Take the same view of another tensor with the base's memory order."""
    for op, args in unrolled(steps):
        base = op(base, *args)
    return base


def _window(base: Tensor, shape: tuple[int, ...], strides: tuple[int, ...], shift: int) -> Tensor:
    return base.as_strided(shape, strides, base.storage_offset() + shift)


def _in_one_step(base: Array, view: Tensor) -> Steps | None:
    """The step from `base` to its view, if the base has no gaps in its memory and their elements are alike."""
    array = view._array
    if array.dtype != base.dtype or not array.size or view._placeholder is not None:
        return None
    if not base.transpose(np.argsort(base.strides)).flags.f_contiguous:
        return None
    return None, _window, (array.shape, view.stride(), (array.ctypes.data - base.ctypes.data) // base.itemsize)
