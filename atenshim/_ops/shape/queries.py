"""Questions about a tensor or a dtype, as functions."""

from __future__ import annotations

from typing import TypeGuard

from atenshim._core.registry import aten, export, function, op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Number


@export
def is_tensor(obj: object) -> TypeGuard[Tensor]:
    return isinstance(obj, Tensor)


@function
def numel(input: Tensor) -> int:
    return input.numel()


@function
def is_floating_point(input: Tensor) -> bool:
    return input.is_floating_point()


@function
def is_complex(input: Tensor) -> bool:
    return input.is_complex()


@function
def is_signed(input: Tensor) -> bool:
    return input.is_signed()


@function
def get_device(input: Tensor) -> int:
    return input.get_device()


@op
def is_same_size(input: Tensor, other: Tensor) -> bool:
    return input._shape == other._shape


@op
def is_nonzero(input: Tensor) -> bool:
    return bool(input)


@aten
def _local_scalar_dense(input: Tensor) -> Number:
    """What `item()` is to a `__torch_dispatch__`."""
    if input.numel() != 1:
        raise RuntimeError(f"a tensor of size {list(input.shape)} is not one number")
    return input.to_dense()._array.item()  # type: ignore[no-any-return]
