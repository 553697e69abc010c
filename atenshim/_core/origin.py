"""Where a sparse slice came from. It is a copy, but a write to it must reach its source, as a strided view's does."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from atenshim._core.tensor import Tensor


class Step(NamedTuple):
    read: Callable[[Tensor], Tensor]
    put: Callable[[Tensor, Tensor], Tensor]  # the whole, with the part replaced


class Origin(NamedTuple):
    root: weakref.ref[Tensor]  # a slice does not keep its source's memory alive
    writes: int  # the root's version when the slice last agreed with it
    steps: tuple[Step, ...]
    takes_every_write: bool  # or only item assignment, where torch's own result is a copy

    def updated_root(self, root: Tensor, old: Tensor, new: Tensor, writes: int) -> Tensor:
        wholes = [root]
        for step in self.steps[:-1]:
            wholes.append(step.read(wholes[-1]))
        if writes != self.writes:
            current = self.steps[-1].read(wholes[-1])
            if current.shape != old.shape or not current.allclose(old, 0, 0, equal_nan=True):
                raise RuntimeError(
                    "this sparse slice cannot be written to, since its source has changed after it was taken. "
                    "Take it again, or clone() it."
                )
        for whole, step in zip(reversed(wholes), reversed(self.steps), strict=True):
            new = step.put(whole, new)
        return new._in_layout_of(root).clone()
