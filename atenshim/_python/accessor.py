"""A tensor's memory, as C++ reaches it. Autograd sees no write through these arrays."""

from __future__ import annotations

from typing import Any

from atenshim._core.registry import attach
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._primitives.buffers import address, extent, require_storage, root_buffer
from atenshim._primitives.meta import Meta
from atenshim._python.subclasses import Wrapped
from atenshim.c10 import ScalarType


def _typed_array(tensor: Tensor, dtype: ScalarType) -> Array:
    require_storage(tensor)
    if tensor.dtype is not dtype:
        raise RuntimeError(f"expected scalar type {getattr(dtype, 'name', dtype)} but found {tensor.dtype.name}")
    return tensor._array


def _from_first_element(tensor: Tensor, dtype: ScalarType) -> Array:
    if (array := _typed_array(tensor, dtype)).flags.c_contiguous:
        return array.reshape(-1)
    buffer, offset = root_buffer(tensor)
    return buffer[offset : offset + extent(array.shape, tensor.stride())]


@attach
def data_ptr(self: Tensor, dtype: ScalarType | None = None) -> Any:
    """Where the data starts in memory. With a dtype it is ATen's `data_ptr<T>()`: a flat array from there on."""
    self._mark_escaped()
    if dtype is not None:
        return _from_first_element(self, dtype)
    require_storage(self)
    return 0 if isinstance(self._placeholder, Meta | Wrapped) or not self.numel() else address(self._array)


@attach
def const_data_ptr(self: Tensor, dtype: ScalarType) -> Array:
    """`data_ptr(dtype)`, read-only. A sparse tensor need not check such indices again on every use."""
    array = _from_first_element(self, dtype)
    array.flags.writeable = False
    return array


@attach
def accessor(self: Tensor, dtype: ScalarType, ndim: int) -> Array:
    """C++'s `accessor<T, N>()`: an ndarray on the tensor's memory, with its strides."""
    if (array := _typed_array(self, dtype)).ndim != ndim:
        raise RuntimeError(f"TensorAccessor expected {ndim} dims but tensor has {array.ndim}")
    self._mark_escaped()
    return array.view()
