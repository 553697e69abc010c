"""Questions about a tensor or a dtype, as functions."""

from __future__ import annotations

from typing import TypeGuard

from atenshim._core.registry import aten, export, function, op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Number


@export
def is_tensor(obj: object) -> TypeGuard[Tensor]:
    """`isinstance(obj, Tensor)`."""
    return isinstance(obj, Tensor)


@function
def numel(input: Tensor) -> int:
    """How many cells the shape has, stored or not."""
    return input.numel()


@function
def is_floating_point(input: Tensor) -> bool:
    """Whether the tensor's dtype is a real floating one."""
    return input.is_floating_point()


@function
def is_complex(input: Tensor) -> bool:
    """Whether the tensor's dtype has an imaginary part."""
    return input.is_complex()


@function
def is_signed(input: Tensor) -> bool:
    """Whether the tensor's dtype can hold negative numbers."""
    return input.is_signed()


@function
def get_device(input: Tensor) -> int:
    """The index of the tensor's device, which is -1 on the CPU."""
    return input.get_device()


@op
def is_same_size(input: Tensor, other: Tensor) -> bool:
    """Whether the two shapes are equal."""
    return input._shape == other._shape


@op
def is_nonzero(input: Tensor) -> bool:
    """Whether a tensor's only element differs from zero."""
    return bool(input)


@aten
def _local_scalar_dense(input: Tensor) -> Number:
    """What `item()` is to a `__torch_dispatch__`."""
    if input.numel() != 1:
        raise RuntimeError(f"a tensor of size {list(input.shape)} is not one number")
    return input.to_dense()._array.item()  # type: ignore[no-any-return]
