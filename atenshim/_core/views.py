"""What a view remembers of its base, so that autograd can follow writes to either."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from atenshim._kernels.arrays import Array

if TYPE_CHECKING:
    from atenshim._core.tensor import Tensor

# The steps before, a view op, and its other arguments.
Steps: TypeAlias = "tuple[Steps | None, Callable[..., Tensor], tuple[Any, ...]]"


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


def replay(steps: Steps | None, base: Tensor) -> Tensor:
    """Take the same view of another tensor with the base's memory order."""
    pending = []
    while steps is not None:
        steps, op, args = steps
        pending.append((op, args))
    for op, args in reversed(pending):
        base = op(base, *args)
    return base
