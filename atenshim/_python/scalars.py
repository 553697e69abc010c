"""A tensor's values as Python and NumPy objects."""

from __future__ import annotations

from typing import Any

import numpy as np

from atenshim._core.grad_mode import mode
from atenshim._core.registry import attach
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._kernels.rows import upcast_halves
from atenshim._ops.shape.queries import _local_scalar_dense
from atenshim.c10 import Layout


@attach
def item(self: Tensor) -> Any:
    """The only element, as a Python number."""
    if self._sparse is None and not self._has_dispatch and (array := self._array).size == 1:
        return array.item()
    if self.numel() != 1:
        raise RuntimeError(f"item() needs a tensor of one element, but this one has {self.numel()}")
    return _local_scalar_dense(self)


@attach
def tolist(self: Tensor) -> Any:
    """The elements as nested lists of Python numbers, or as one number if there are no dims."""
    if self._sparse is not None:
        raise RuntimeError(f"tolist() needs a strided tensor, not {self.layout}; call to_dense() first")
    return upcast_halves(self._array).tolist()


@attach
def numpy(self: Tensor, *, force: bool = False) -> Array:
    """An ndarray on the tensor's own memory."""
    if self.layout is not Layout.Strided:
        raise TypeError(f"can't convert {self.layout.name} layout tensor to numpy. Use Tensor.to_dense() first.")
    if self.requires_grad and mode.recording and not force:
        raise RuntimeError("numpy() would lose the history of a tensor that requires grad; call detach() first")
    self._mark_escaped()
    return self._array.view()


@attach
def __array__(self: Tensor, dtype: Any = None, copy: bool | None = None) -> Array:
    return np.array(numpy(self), dtype, copy=copy)


@attach
def __bool__(self: Tensor) -> bool:
    if (count := self.numel()) != 1:
        raise RuntimeError(
            f"Boolean value of Tensor with {'more than one value' if count else 'no values'} is ambiguous"
        )
    return bool(item(self))


def _only_element(tensor: Tensor) -> Any:
    if tensor.numel() != 1:
        raise ValueError(f"a Python number stands for one element, and the tensor has {tensor.numel()}")
    return item(tensor)


def _only_real(tensor: Tensor) -> Any:
    if (value := _only_element(tensor)).imag:
        raise RuntimeError(f"{value} cannot be converted to a real number")
    return value.real


@attach
def __int__(self: Tensor) -> int:
    return int(_only_real(self))


@attach
def __float__(self: Tensor) -> float:
    return float(_only_real(self))


@attach
def __complex__(self: Tensor) -> complex:
    return complex(_only_element(self))


@attach
def __index__(self: Tensor) -> int:
    if self.dtype.is_inexact or self.numel() != 1:
        raise TypeError("an index must be an integer, so this takes integral tensors of a single element")
    return int(item(self))


@attach
def __len__(self: Tensor) -> int:
    if not (shape := self._shape):
        raise TypeError("len() of a 0-d tensor")
    return shape[0]


@attach
def __format__(self: Tensor, format_spec: str) -> str:
    return object.__format__(self, format_spec) if self.ndim or self.is_meta else format(item(self), format_spec)
