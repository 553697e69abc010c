"""Questions about a tensor or a dtype, as functions."""

from __future__ import annotations

from typing import TypeGuard

from atenshim._core.registry import export, function, op
from atenshim._core.tensor import Tensor
from atenshim._primitives.checks import require_tensor


@export
def is_tensor(obj: object) -> TypeGuard[Tensor]:
    return isinstance(obj, Tensor)


@function
def numel(input: Tensor) -> int:
    require_tensor("numel", "input", input)
    return input.numel()


@function
def is_floating_point(input: Tensor) -> bool:
    require_tensor("is_floating_point", "input", input)
    return input.is_floating_point()


@function
def is_complex(input: Tensor) -> bool:
    require_tensor("is_complex", "input", input)
    return input.is_complex()


@function
def is_signed(input: Tensor) -> bool:
    require_tensor("is_signed", "input", input)
    return input.is_signed()


@function
def get_device(input: Tensor) -> int:
    require_tensor("get_device", "input", input)
    return input.get_device()


@op
def is_same_size(input: Tensor, other: Tensor) -> bool:
    require_tensor("is_same_size", "other", other)
    return input._shape == other._shape


@op
def is_nonzero(input: Tensor) -> bool:
    return bool(input)
