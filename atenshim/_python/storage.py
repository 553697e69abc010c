"""torch's storage objects, which are made on request: a Tensor holds none."""

from __future__ import annotations

import mmap
import operator
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from atenshim._core.arguments import int_tuple
from atenshim._core.mutation import become
from atenshim._core.registry import attach, export, method
from atenshim._core.size import contiguous_strides
from atenshim._core.storage import Version
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Shape
from atenshim._kernels.arrays import Array
from atenshim._ops.creation.construction import tensor
from atenshim._ops.creation.factories import zeros
from atenshim._primitives.buffers import address, require_storage, root_buffer, strided_array
from atenshim._primitives.moving import memory_of, move_storage
from atenshim._primitives.shared_memory import Block, Segment
from atenshim._python.sharing import new_shared_memory, share_when_sent
from atenshim.c10 import ScalarType, get_default_dtype
from atenshim.c10.device import CPU, DeviceLike, usable_device
from atenshim.c10.scalar_type import FROM_NUMPY, STORED


def _require_cpu(device: DeviceLike | None) -> None:
    if device is not None and usable_device(device) is not CPU:
        raise NotImplementedError(f"a storage is always on the CPU, not on {device}")


def _whole_elements(memory: Array, dtype: ScalarType) -> Array:
    return memory[: len(memory) - len(memory) % dtype.itemsize].view(dtype.numpy)


@export
class UntypedStorage:
    """The memory under a tensor, counted in bytes. It is made from a size, or from a sequence of its elements."""

    device, is_cuda, is_sparse = CPU, False, False
    _dtype = ScalarType.Byte

    def __init__(self, contents: int | Sequence[Any] = 0, /, *, device: DeviceLike | None = None) -> None:
        _require_cpu(device)
        flat = (zeros if isinstance(contents, int | np.integer) else tensor)(contents, dtype=self._dtype, device=CPU)
        self._attach(memory_of(flat), Version(), self._dtype)

    def _attach(self, memory: Array, version: Version, dtype: ScalarType) -> Self:
        # An empty tensor fits any size, and follows the memory wherever it moves.
        self._anchor, self._dtype = wrap(memory[:0])._share_version(version), dtype
        return self

    def _like(self, memory: Array) -> Self:
        return object.__new__(type(self))._attach(memory, Version(), self._dtype)

    def _elements(self, dtype: ScalarType | None = None) -> Tensor:
        """A 1-D tensor on all of it."""
        elements = _whole_elements(memory_of(self._anchor), dtype or self._dtype)
        return wrap(elements)._share_version(self._anchor._shared_version())

    def data_ptr(self) -> int:
        """The address of the first byte."""
        return address(self._anchor._mark_escaped()._array) if self.nbytes() else 0

    def nbytes(self) -> int:
        """The length in bytes."""
        return len(memory_of(self._anchor))

    def element_size(self) -> int:
        """The bytes in one element, which is 1 for an untyped storage."""
        return self._dtype.itemsize

    def size(self) -> int:
        """The length in elements."""
        return self.nbytes() // self.element_size()

    __len__ = size

    def __getitem__(self, position: int | slice) -> Any:
        """An element, or a storage on a range of them."""
        part = self._elements()[position if isinstance(position, slice) else operator.index(position)]
        if not part.ndim:
            return part.item()
        if not part.is_contiguous():
            raise RuntimeError(f"a storage is sliced with a step of 1, not {position}")
        sliced = self._like(np.frombuffer(part._array.view(np.uint8).data, np.uint8))
        sliced._anchor._shared_version().pair_with(part._shared_version())
        return sliced

    def __setitem__(self, position: int | slice, value: Any) -> None:
        self._elements()[position] = value

    def __iter__(self) -> Iterator[Any]:
        yield from self.tolist()

    def tolist(self) -> Any:
        """The elements as a list of Python numbers."""
        return self._elements().tolist()

    def untyped(self) -> UntypedStorage:
        """The same memory, counted in bytes."""
        return untyped_storage(self._anchor)  # type: ignore[no-any-return]

    def fill_(self, value: Any) -> Self:
        """Set every element to `value`."""
        self._elements().fill_(value)
        return self

    def copy_(self, source: UntypedStorage, non_blocking: bool = False) -> Self:
        """Take the bytes of a storage of the same size."""
        if source.nbytes() != self.nbytes():
            raise RuntimeError(f"cannot copy a storage of {source.nbytes()} bytes to one of {self.nbytes()}")
        self._elements(ScalarType.Byte).copy_(source._elements(ScalarType.Byte), non_blocking)
        return self

    def clone(self) -> Self:
        """A copy with memory of its own."""
        return self._like(memory_of(self._anchor).copy())

    def cpu(self) -> Self:
        """The storage itself, which is on the CPU already."""
        return self

    def resizable(self) -> bool:
        """Whether `resize_` is allowed."""
        return True

    def resize_(self, size: int) -> Self:
        """Grow or shrink under every tensor on it. One that no longer fits raises when read, until it fits again."""
        if (nbytes := operator.index(size) * self.element_size()) < 0:
            raise RuntimeError(f"the size of a storage must not be negative, but is {size}")
        if nbytes != self.nbytes():
            memory = new_shared_memory(nbytes) if self.is_shared() else zeros(nbytes, dtype=ScalarType.Byte)._array
            move_storage(self._anchor, memory)
        return self

    def is_shared(self) -> bool:
        """Whether other processes can map this memory."""
        return self._anchor.is_shared()

    def share_memory_(self) -> Self:
        """Move to memory that processes share, with every tensor on it."""
        self._anchor.share_memory_()
        return self

    @classmethod
    def _new_shared(cls, size: int, *, device: DeviceLike | None = None) -> UntypedStorage:
        """A new storage in shared memory."""
        _require_cpu(device)
        return untyped_storage(wrap(new_shared_memory(operator.index(size)))._mark_escaped())  # type: ignore[no-any-return]

    @classmethod
    def from_file(cls, filename: str, shared: bool = False, nbytes: int = 0) -> UntypedStorage:
        """The first `nbytes` of a file, mapped. Writes reach the file only if it is `shared`."""
        return untyped_storage(from_file(filename, shared, nbytes, dtype=ScalarType.Byte))  # type: ignore[no-any-return]

    @classmethod
    def from_buffer(cls, buffer: Any, byte_order: str = "native", *, dtype: ScalarType | None = None) -> UntypedStorage:
        """A copy of a buffer that holds elements of `dtype`."""
        if byte_order not in ("native", "little", "big"):
            raise ValueError(f"byte_order must be 'native', 'little' or 'big', not {byte_order!r}")
        elements = np.frombuffer(buffer, (dtype or ScalarType.Byte).numpy)
        copied = elements.copy() if byte_order in ("native", sys.byteorder) else elements.byteswap()
        return untyped_storage(wrap(copied))  # type: ignore[no-any-return]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._elements().numpy(), dtype, copy=copy)

    def __getstate__(self) -> dict[str, Any]:
        return {"_buffer": self._elements()._array}

    def __setstate__(self, state: dict[str, Any]) -> None:
        buffer = state["_buffer"]
        self._attach(buffer.copy().view(np.uint8), Version(), FROM_NUMPY[buffer.dtype])

    def __repr__(self) -> str:
        return f"[torch.storage.{type(self).__name__}(device=cpu) of size {len(self)}]"


@export
class TypedStorage(UntypedStorage):
    """The memory under a tensor, counted in its elements."""

    def __init__(
        self,
        contents: int | Sequence[Any] = 0,
        /,
        *,
        wrap_storage: UntypedStorage | None = None,
        dtype: ScalarType | None = None,
        device: DeviceLike | None = None,
    ) -> None:
        self._dtype = dtype or get_default_dtype()
        super().__init__(contents, device=device)
        if wrap_storage is not None:
            self._anchor = wrap_storage._anchor

    @property
    def dtype(self) -> ScalarType:
        """The type of the elements."""
        return self._dtype

    def _new_shared(self, size: int, *, device: DeviceLike | None = None) -> TypedStorage:  # type: ignore[override]
        untyped = UntypedStorage._new_shared(size * self.element_size(), device=device)
        return TypedStorage(wrap_storage=untyped, dtype=self.dtype)


class StorageType(type):
    """A class such as `FloatStorage`. It makes TypedStorages, and `isinstance` tests their dtype."""

    dtype: ScalarType

    def __call__(cls, *args: Any, **kwargs: Any) -> TypedStorage:
        return TypedStorage(*args, dtype=cls.dtype, **kwargs)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, TypedStorage) and instance.dtype is cls.dtype

    def from_buffer(cls, buffer: Any, byte_order: str = "native") -> TypedStorage:
        return cls(wrap_storage=UntypedStorage.from_buffer(buffer, byte_order, dtype=cls.dtype))

    def from_file(cls, filename: str, shared: bool = False, size: int = 0) -> TypedStorage:
        return cls(wrap_storage=UntypedStorage.from_file(filename, shared, size * cls.dtype.itemsize))

    def _new_shared(cls, size: int) -> TypedStorage:
        return cls()._new_shared(size)


def _storage_type(dtype: ScalarType) -> StorageType:
    doc = f"The legacy name for a `TypedStorage` of {dtype.row.python_name}."
    return StorageType(f"{dtype.name}Storage", (), {"__module__": "atenshim", "__doc__": doc, "dtype": dtype})


STORAGE_TYPES = {dtype: export(_storage_type(dtype)) for dtype in STORED if not dtype.name.startswith("UInt")}


def tensor_on(source: UntypedStorage, dtype: ScalarType) -> Tensor:
    """A 1-D tensor on all of a storage, which must be untyped or of this dtype."""
    if isinstance(source, TypedStorage) and source.dtype is not dtype:
        raise RuntimeError(f"set_(): a {dtype} tensor cannot take over {source.dtype} memory")
    return source._elements(dtype)


@export
def from_file(filename: str, shared: bool | None = None, size: int = 0, *, dtype: ScalarType | None = None) -> Tensor:
    """A 1-D tensor on the start of a mapped file. If it is `shared`, writes reach the file, which grows to fit."""
    dtype = dtype or get_default_dtype()
    if (nbytes := size * dtype.itemsize) <= 0:
        return zeros(size, dtype=dtype)
    try:
        with open(filename, "a+b" if shared else "rb") as file:
            if (length := os.fstat(file.fileno()).st_size) < nbytes:
                if not shared:
                    raise RuntimeError(f"file {filename!r} has {length} bytes, fewer than the {nbytes} to be mapped")
                file.truncate(nbytes)
            if shared:
                share_when_sent()
                memory = Block(Segment.on(file), 0, nbytes).memory()
            else:
                memory = np.frombuffer(mmap.mmap(file.fileno(), nbytes, access=mmap.ACCESS_COPY), np.uint8)
    except OSError as error:
        raise RuntimeError(f"unable to open file {filename!r}: {error.strerror}") from error
    return wrap(memory.view(dtype.numpy))._mark_escaped()


@export
def is_storage(obj: object) -> bool:
    """Whether `obj` is a typed or an untyped storage."""
    return isinstance(obj, UntypedStorage)


@attach
def untyped_storage(self: Tensor) -> Any:
    """The memory under a strided tensor, counted in bytes."""
    require_storage(self)
    return object.__new__(UntypedStorage)._attach(memory_of(self), self._shared_version(), ScalarType.Byte)


@attach
def storage(self: Tensor) -> Any:
    """The memory under a strided tensor, counted in its elements."""
    require_storage(self)
    return object.__new__(TypedStorage)._attach(memory_of(self), self._shared_version(), self.dtype)


@attach
def storage_type(self: Tensor) -> type:
    """The legacy class of the tensor's storage, such as `FloatStorage`."""
    return STORAGE_TYPES.get(self.dtype, TypedStorage)


@method(overloads="default source_Tensor source_Storage source_Storage_storage_offset")
def set_(
    input: Tensor, source: Any = None, storage_offset: int = 0, size: Shape | None = None, stride: Shape | None = None
) -> Tensor:
    """Make the tensor a view of another's memory, or of a storage. Without a source it becomes empty."""
    require_storage(input)
    if source is None:
        source = input.new_zeros(0)
    elif isinstance(source, UntypedStorage):
        source = tensor_on(source, input.dtype)
    elif not isinstance(source, Tensor):
        raise TypeError(f"set_() takes its memory from a Tensor or a storage, not from a {type(source).__name__}")
    if source.dtype is not input.dtype:
        raise RuntimeError(f"set_(): a {input.dtype} tensor cannot take over {source.dtype} memory")
    if size is not None:
        (buffer, first), shape = root_buffer(source), int_tuple((), size)
        strides = int_tuple((), stride) if stride else contiguous_strides(shape)
        array = strided_array(buffer, first + operator.index(storage_offset), shape, strides)
    elif storage_offset or stride is not None:
        raise TypeError("set_(): storage_offset and stride need a size")
    else:
        array = source._array.view()
    become(input, wrap(array))._shared_version().pair_with(source._shared_version())
    return input
