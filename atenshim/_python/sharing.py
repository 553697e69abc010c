"""torch's shared memory between processes, which tensors here never use."""

from __future__ import annotations

from atenshim._core.registry import attach
from atenshim._core.tensor import Tensor


@attach
def is_shared(self: Tensor) -> bool:  # noqa: ARG001 - true of no tensor
    return False


@attach
def share_memory_(self: Tensor) -> Tensor:
    raise NotImplementedError(
        f"share_memory_(): atenshim cannot move a tensor (size {list(self.shape)}) to shared memory. Forked workers "
        "read it without a copy; for shared writes, use frombuffer() on a multiprocessing.shared_memory block."
    )
