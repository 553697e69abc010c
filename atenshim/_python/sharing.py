"""Moving tensors to memory that processes share."""

from __future__ import annotations

from importlib import import_module
from typing import Self

from atenshim._core.registry import attach
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._primitives.moving import memory_of, move_storage
from atenshim._primitives.shared_memory import allocate, block_of


def share_when_sent() -> None:
    """Make `multiprocessing` send tensors by sharing them. That imports it, so this waits until it is needed."""
    import_module("atenshim._python.sending")


def new_shared_memory(nbytes: int) -> Array:
    """Bytes that stay shared when their tensors are sent to other processes."""
    share_when_sent()
    return allocate(nbytes).memory()


@attach
def is_shared(self: Tensor) -> bool:
    """Whether the tensor, or a sparse one's values, lies in shared memory."""
    return not self.is_meta and block_of(memory_of(self)) is not None


@attach
def share_memory_(self: Tensor) -> Self:  # type: ignore[misc]
    """Move the storage to shared memory, with every tensor on it. Of a sparse tensor, the values move."""
    if not (self.is_meta or is_shared(self)):
        move_storage(self, new_shared_memory(len(memory_of(self))))
    return self._mark_escaped()
