"""Moving a storage to other memory, which may be too small for its tensors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from atenshim._core.base import TensorBase
from atenshim._core.conjugates import Mirror
from atenshim._core.relocation import relocate
from atenshim._core.size import Size
from atenshim._core.storage import Placeholder
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._primitives.buffers import address, extent, root_array, whole_memory
from atenshim.c10 import Device, Layout, ScalarType
from atenshim.c10.device import CPU
from atenshim.c10.scalar_type import FROM_NUMPY


@dataclass
class Window(Placeholder):
    """Where a tensor lies in a storage, in bytes. It stands for the tensor's data while the storage is too small."""

    memory: Array
    start: int
    shape: Size
    steps: tuple[int, ...]
    dtype: ScalarType
    layout: Layout = Layout.Strided
    device: Device = CPU

    @classmethod
    def of(cls, array: Array) -> Window:
        """The place of an array in its storage."""
        memory = whole_memory(array)
        start = min(max(address(array) - address(memory), 0), len(memory))
        return cls(memory, start, Size(array.shape), array.strides, FROM_NUMPY[array.dtype])

    def over(self, memory: Array) -> Array | Window:
        """The same place in other memory: an array, if it fits."""
        if 0 in self.shape:
            return memory[self.start :][:0].view(self.dtype.numpy).reshape(self.shape)
        if self.start + extent(self.shape, self.steps) - 1 + self.dtype.itemsize > len(memory):
            return Window(memory, self.start, self.shape, self.steps, self.dtype)
        return np.ndarray(self.shape, self.dtype.numpy, memory, self.start, self.steps)

    def bring_back(self, tensor: TensorBase) -> None:
        raise RuntimeError(
            f"the storage of this tensor (size {list(tensor.shape)}) was resized to {len(self.memory)} bytes, "
            "which is too small for it"
        )


def array_in_storage(tensor: Tensor) -> Array:
    """A strided tensor's array, or a sparse one's values."""
    if isinstance(window := tensor._placeholder, Window):
        return window.memory
    if isinstance(mirror := tensor._placeholder, Mirror):
        return mirror.source
    return tensor._array if tensor._sparse is None else tensor._sparse.values


def memory_of(tensor: Tensor) -> Array:
    """The bytes of a tensor's whole storage."""
    return whole_memory(array_in_storage(tensor))


def move_storage(tensor: Tensor, memory: Array) -> None:
    """Copy as much of a tensor's storage as fits into `memory`, and put every tensor that lay on it there."""
    root, old = root_array(array_in_storage(tensor)), memory_of(tensor)
    memory[: len(old)] = old[: len(memory)]

    def replacement(data: object) -> object:
        if isinstance(data, np.ndarray) and root_array(data) is root:
            return Window.of(data).over(memory)
        if isinstance(data, Mirror) and isinstance(source := replacement(data.source), np.ndarray):
            return data if source is data.source else Mirror(source, data.flip)
        return data.over(memory) if isinstance(data, Window) and root_array(data.memory) is root else data

    relocate(tensor, replacement)
