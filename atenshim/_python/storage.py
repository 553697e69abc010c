"""torch's storage objects, which are made on request: a Tensor holds none."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from atenshim._core.arguments import int_tuple
from atenshim._core.mutation import become
from atenshim._core.registry import attach, export, method
from atenshim._core.size import contiguous_strides
from atenshim._core.storage import Version
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Shape
from atenshim._kernels.arrays import Array
from atenshim._primitives.buffers import address, require_storage, root_buffer, strided_array
from atenshim.c10 import ScalarType
from atenshim.c10.device import CPU
from atenshim.c10.scalar_type import FROM_NUMPY


@export
class UntypedStorage:
    """The memory under a tensor, counted in bytes."""

    device = CPU

    def __init__(self, buffer: Array, version: Version) -> None:
        self._buffer, self._version = buffer, version

    def data_ptr(self) -> int:
        self._version.mark_escaped()
        return address(self._buffer) if self._buffer.size else 0

    def nbytes(self) -> int:
        return self._buffer.nbytes

    def element_size(self) -> int:
        return self._buffer.itemsize

    def size(self) -> int:
        return len(self._buffer)

    __len__ = size

    def __getitem__(self, position: int) -> Any:
        return self._buffer[operator.index(position)].item()

    def tolist(self) -> Any:
        return wrap(self._buffer).tolist()

    def untyped(self) -> UntypedStorage:
        return UntypedStorage(self._buffer.view(np.uint8), self._version)

    def __repr__(self) -> str:
        return f"[torch.storage.{type(self).__name__}(device=cpu) of size {len(self)}]"


@export
class TypedStorage(UntypedStorage):
    """The memory under a tensor, counted in its elements."""

    @property
    def dtype(self) -> ScalarType:
        return FROM_NUMPY[self._buffer.dtype]


@export
def is_storage(obj: object) -> bool:
    return isinstance(obj, UntypedStorage)


@attach
def storage(self: Tensor) -> Any:
    require_storage(self)
    return TypedStorage(root_buffer(self)[0], self._shared_version())


@attach
def untyped_storage(self: Tensor) -> Any:
    return storage(self).untyped()


@method(overloads="default source_Tensor source_Storage source_Storage_storage_offset")
def set_(
    input: Tensor, source: Any = None, storage_offset: int = 0, size: Shape | None = None, stride: Shape | None = None
) -> Tensor:
    """Make the tensor a view of another's memory, or of a storage. Without a source it becomes empty."""
    require_storage(input)
    if source is None:
        source = input.new_zeros(0)
    if not isinstance(source, Tensor | UntypedStorage):
        raise TypeError(f"set_(): argument 'source' must be a Tensor or a storage, not {type(source).__name__}")
    if getattr(source, "dtype", input.dtype) is not input.dtype:
        raise RuntimeError(f"Could not set tensor of type {input.dtype} to a source of type {source.dtype}")  # type: ignore[union-attr]
    if isinstance(source, Tensor):
        (buffer, first), version = root_buffer(source), source._shared_version()
    else:
        memory, first, version = source.untyped()._buffer, 0, source._version
        buffer = memory[: len(memory) - len(memory) % input.itemsize].view(input.dtype.numpy)
    if size is not None:
        shape = int_tuple((), size)
        strides = int_tuple((), stride) if stride else contiguous_strides(shape)
        array = strided_array(buffer, first + operator.index(storage_offset), shape, strides)
    elif storage_offset or stride is not None:
        raise TypeError("set_(): storage_offset and stride need a size")
    else:
        array = source._array.view() if isinstance(source, Tensor) else buffer
    version.mark_escaped()  # two counters now cover one memory
    return become(input, wrap(array))._mark_escaped()
