"""`torch.overrides`, for libraries whose functions defer to `__torch_function__`. atenshim's own ops do not."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from atenshim._core.tensor import Tensor
from atenshim._missing import missing_name

__all__ = [
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
]


def has_torch_function_unary(arg: object) -> bool:
    return hasattr(type(arg), "__torch_function__")


def has_torch_function(relevant_args: Iterable[object]) -> bool:
    return any(map(has_torch_function_unary, relevant_args))


def has_torch_function_variadic(*args: object) -> bool:
    return has_torch_function(args)


def is_tensor_like(inp: object) -> bool:
    return isinstance(inp, Tensor) or has_torch_function_unary(inp)


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    """Offer the call to each overriding type from left to right, a subclass before its bases."""
    examples = {type(arg): arg for arg in relevant_args if has_torch_function_unary(arg)}
    kinds = tuple(sorted(examples, key=lambda kind: sum(issubclass(other, kind) for other in examples)))
    for kind in kinds:
        if (result := examples[kind].__torch_function__(public_api, kinds, args, kwargs)) is not NotImplemented:
            return result
    raise TypeError(f"no implementation of {public_api.__name__} on types that define __torch_function__: {kinds}")


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        raise missing_name("torch.overrides", name)
