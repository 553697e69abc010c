"""What a view remembers of its base, so that autograd can follow writes to either."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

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
        return self.steps is not None and self.base.__dict__.get("_array") is self.base_array


def replay(steps: Steps | None, base: Tensor) -> Tensor:
    """Take the same view of another tensor with the base's memory order."""
    pending = []
    while steps is not None:
        steps, op, args = steps
        pending.append((op, args))
    for op, args in reversed(pending):
        base = op(base, *args)
    return base
