"""Adding a gradient to `.grad`."""

from __future__ import annotations

import os
import sys
import threading
from typing import Any

import numpy as np

from atenshim._core.grad_mode import mode
from atenshim._core.storage import SparseStorage
from atenshim._core.tensor import Tensor, wrap, wrap_sparse
from atenshim._kernels.arrays import Array
from atenshim._kernels.tuning import TAKE_OVER_FROM_BYTES
from atenshim.c10 import MemoryFormat

# Threads that share a leaf must not lose each other's updates.
_adding = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_adding.acquire, after_in_parent=_adding.release, after_in_child=_adding.release)


def accumulate_grad(tensor: Tensor, handed_over: list[Tensor]) -> None:
    """The gradient comes in a list, which is emptied, so that the caller need not keep a reference to it."""
    if tensor._accumulation_prehooks:
        for prehook in list(tensor._accumulation_prehooks.values()):
            handed_over[:] = prehook((handed_over[0],)) or handed_over
    with _adding:
        previous = tensor._grad
        if previous is None:
            tensor._grad = _private(handed_over)
        elif mode.recording or (previous._sparse is not None and handed_over[0]._sparse is None):
            tensor._grad = previous + handed_over.pop()
        else:
            previous.add_(handed_over.pop())
    if tensor._post_accumulate_hooks:
        for hook in list(tensor._post_accumulate_hooks.values()):
            hook(tensor)


def _private(handed_over: list[Tensor]) -> Tensor:
    """The gradient in memory of its own: a copy, unless it is large and nothing else can reach its memory."""
    grad = handed_over.pop()
    if not mode.recording and grad._placeholder is None:
        pattern = None if grad._sparse is None else grad._sparse.pattern
        arrays = [grad._array if grad._sparse is None else grad._sparse.values]
        if arrays[0].nbytes >= TAKE_OVER_FROM_BYTES:
            del grad
            values = arrays[0] if _is_unshared(arrays) else arrays[0].copy()
            return wrap(values) if pattern is None else wrap_sparse(SparseStorage(pattern, values))
    return grad.clone(memory_format=MemoryFormat.Contiguous) if grad._sparse is None else grad.clone()


def _is_unshared(arrays: list[Array]) -> bool:
    """Whether the list holds the only way to its array's memory. NumPy elides temporaries by the same test."""
    link: Any = arrays[0]
    size, probes = link.nbytes, [object()]
    probe = probes[0]  # held as each link should be: by one owner and one local
    if not (link.flags.c_contiguous and link.flags.writeable):
        return False
    while type(link) in (np.ndarray, memoryview) and sys.getrefcount(link) == sys.getrefcount(probe):
        if type(link) is np.ndarray and link.flags.owndata:
            return bool(link.nbytes <= size + 64)  # alignment pads a little; more would keep other data alive
        link = link.obj if type(link) is memoryview else link.base
    return False
