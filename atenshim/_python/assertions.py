"""`torch._check` and its kin. A message is a function, so that a passing check formats nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from atenshim._core.registry import export
from atenshim._core.tensor import Tensor
from atenshim.c10 import ScalarType

Message: TypeAlias = Callable[[], object] | None


@export
def _check_with(error_type: type[Exception], cond: bool, message: Message = None) -> None:
    if not isinstance(cond, bool):
        raise TypeError(f"a check's condition must be a bool, not a {type(cond).__name__}")
    if cond:
        return
    if message is not None and not callable(message):
        raise TypeError(f"message must be a callable, such as a lambda, but got {message!r}")
    raise error_type("the checked condition is false" if message is None else str(message()))


@export
def _check(cond: bool, message: Message = None) -> None:
    _check_with(RuntimeError, cond, message)


@export
def _check_index(cond: bool, message: Message = None) -> None:
    _check_with(IndexError, cond, message)


@export
def _check_value(cond: bool, message: Message = None) -> None:
    _check_with(ValueError, cond, message)


@export
def _check_type(cond: bool, message: Message = None) -> None:
    _check_with(TypeError, cond, message)


@export
def _check_not_implemented(cond: bool, message: Message = None) -> None:
    _check_with(NotImplementedError, cond, message)


@export
def _check_is_size(i: int, message: Message = None, *, max: int | None = None) -> None:
    _check(i >= 0 and (max is None or i <= max), message)


@export
def _check_tensor_all(cond: Tensor, message: Message = None) -> None:
    if not isinstance(cond, Tensor) or cond.dtype is not ScalarType.Bool:
        raise TypeError(f"cond must be a bool tensor, but got {getattr(cond, 'dtype', type(cond).__name__)}")
    _check(bool(cond.all()), message)


@export
def _assert(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)
