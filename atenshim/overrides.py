"""`torch.overrides`: the `__torch_function__` protocol, for functions and modes of one's own."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from atenshim._core.overriding import DECLINED, TorchFunctionMode, is_overridden, offer
from atenshim._core.overriding import nowrap_functions as get_default_nowrap_functions
from atenshim._core.tensor import Tensor
from atenshim._missing import missing_name

__all__ = [
    "TorchFunctionMode",
    "get_default_nowrap_functions",
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
    "is_tensor_method_or_property",
]


def has_torch_function(relevant_args: Iterable[object]) -> bool:
    """Whether a mode, or the type of one of these arguments, would take over a call."""
    return is_overridden(relevant_args)


def has_torch_function_unary(arg: object) -> bool:
    """`has_torch_function` for one argument."""
    return is_overridden((arg,))


def has_torch_function_variadic(*args: object) -> bool:
    """`has_torch_function` for arguments given one by one."""
    return is_overridden(args)


def is_tensor_like(inp: object) -> bool:
    """Whether this is a tensor, or of a type that stands in for one."""
    return hasattr(type(inp), "__torch_function__")


def is_tensor_method_or_property(func: Callable[..., Any]) -> bool:
    """Whether a `func` that `__torch_function__` was given is a method of Tensor, or gets one of its properties."""
    return func.__name__ == "__get__" or getattr(Tensor, func.__name__, None) is func


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    """Offer a call to the innermost mode, then to each overriding type from left to right, a subclass first."""
    if (result := offer(public_api, relevant_args, args, kwargs)) is DECLINED:
        raise TypeError(f"{public_api.__name__}(): no argument has a __torch_function__ to take the call")
    return result


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        raise missing_name("torch.overrides", name)
