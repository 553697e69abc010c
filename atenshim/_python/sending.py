"""How `multiprocessing` sends a tensor: as a handle on shared memory. Importing this module turns that on."""

from __future__ import annotations

import os
from dataclasses import replace
from multiprocessing import AuthenticationError, context, reduction
from typing import Any

import numpy as np

from atenshim._core.deferred import Deferred
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._primitives.meta import components
from atenshim._primitives.moving import Window, array_in_storage
from atenshim._primitives.shared_memory import Block, Segment, block_of
from atenshim._python.pickling import from_components, restore_tensor, user_attributes
from atenshim._python.storage import TypedStorage, UntypedStorage

CAN_SEND_DESCRIPTORS = os.name == "posix"


def is_sendable(value: object) -> bool:
    """Whether `value` is a tensor that holds its own data, and leaves its pickling to us."""
    return (
        isinstance(value, Tensor)
        and isinstance(value._placeholder, Deferred | None)
        and type(value).__reduce_ex__ is Tensor.__reduce_ex__
        and CAN_SEND_DESCRIPTORS
    )


def _on_block(segment: Segment | None, span: tuple[int, int], may_copy: bool, window: Window, spare: Any) -> Any:
    if segment is not None:
        memory = Block(segment, *span).memory()
        array: Any = window.over(memory.copy() if may_copy and Segment.are_many() else memory)
        return wrap(array)._mark_escaped()
    if spare is None:
        raise RuntimeError("a tensor in shared memory cannot be received, since the process that sent it has ended")
    return spare


class _Call:
    """Pickles as the result of a call."""

    def __init__(self, function: Any, *args: Any) -> None:
        self.reduced = function, args

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reduced


def _by_value(array: Array) -> _Call:
    function, args = wrap(array).__reduce_ex__(4)[:2]
    return _Call(function, *args)


def reduce_shared(tensor: Tensor, array: Array, with_spare: bool = False) -> tuple[Any, ...]:
    """Pickle `tensor` as a handle on `array`, which holds its values in shared memory. Sparse indices go by value.

    A spare copy of the values stands in if the handle proves dead.
    """
    block = block_of(array)
    assert block is not None
    window = replace(Window.of(array), memory=np.empty(0, np.uint8))
    spare = _by_value(array) if with_spare else None
    make, args = _on_block, (block.segment, (block.start, block.nbytes), block.is_handed_over, window, spare)
    if tensor._sparse is not None:
        parts = *(_by_value(index._array) for index in components(tensor)[:-1]), _Call(make, *args)
        make, args = from_components, (tensor.layout, parts, tensor._shape, tensor.is_sparse and tensor.is_coalesced())  # type: ignore[assignment]
    return restore_tensor, (type(tensor), tensor.requires_grad, make, args), user_attributes(tensor) or None


def _fetch_segment(key: bytes, handle: Any) -> Segment | None:
    try:
        return Segment.receive(key, handle.detach())
    except (ConnectionError, FileNotFoundError, EOFError, AuthenticationError):  # the sender has ended
        return Segment.find(key)


def _reduce(_pickler: object, value: Any) -> Any:
    if isinstance(value, Segment):
        return _fetch_segment, (value.key, reduction.DupFd(value.descriptor))
    if isinstance(value, UntypedStorage):
        return Tensor.storage if isinstance(value, TypedStorage) else Tensor.untyped_storage, (value._elements(),)
    if not is_sendable(value):
        return NotImplemented
    is_new = not Tensor.is_shared(value)
    block = block_of(array := array_in_storage(Tensor.share_memory_(value)))
    assert block is not None
    block.is_implicit |= is_new
    # A handle on a queue is fetched from its sender, which may end first. A new process inherits its own.
    return reduce_shared(value, array, block.is_implicit and context.get_spawning_popen() is None)


reduction.ForkingPickler.reducer_override = _reduce  # type: ignore[method-assign]
