"""A tensor's memory, indexed as C++ indexes it."""

from __future__ import annotations

from atenshim._core.registry import attach
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim.c10 import ScalarType


@attach
def accessor(self: Tensor, dtype: ScalarType, ndim: int) -> Array:
    """C++'s `accessor<T, N>()`: an ndarray on the tensor's memory, with its strides. Autograd sees no write to it."""
    if self.dtype is not dtype:
        raise RuntimeError(f"expected scalar type {getattr(dtype, 'name', dtype)} but found {self.dtype.name}")
    if self.ndim != ndim:
        raise RuntimeError(f"TensorAccessor expected {ndim} dims but tensor has {self.ndim}")
    array = self._array.view()
    self._shared_version().escaped = True
    return array
