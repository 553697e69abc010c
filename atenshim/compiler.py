"""`torch.compile` and `torch.compiler`. Nothing is compiled: the Python runs as it is."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from atenshim._missing import missing_name
from atenshim.nn import Module

__all__ = [
    "allow_in_graph",
    "assume_constant_result",
    "compile",
    "disable",
    "is_compiling",
    "is_dynamo_compiling",
    "is_exporting",
    "reset",
]


class OptimizedModule(Module):
    """What `compile` makes of a module. As in torch, the keys of its state begin with `_orig_mod.`."""

    def __init__(self, mod: Module) -> None:
        super().__init__()
        self.training = mod.training
        self._orig_mod = mod

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._orig_mod(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        original = super().__getattr__("_orig_mod")
        return original if name == "_orig_mod" else getattr(original, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "_orig_mod" or name in vars(self) or "_orig_mod" not in vars(self).get("_modules", ()):
            super().__setattr__(name, value)
        else:
            setattr(self._orig_mod, name, value)


def compile(model: Callable[..., Any] | None = None, *, disable: bool = False, **_hints: Any) -> Any:
    """A callable that computes what `model` does. The other arguments guide a compiler, and change no result."""
    if model is None:
        return lambda model: compile(model, disable=disable)
    return OptimizedModule(model) if isinstance(model, Module) and not disable else model


def disable(fn: Callable[..., Any] | None = None, *_hints: Any, **_named_hints: Any) -> Any:
    """A decorator, with or without parentheses, that leaves its function as it is."""
    return disable if fn is None else fn


def is_compiling() -> bool:
    """Always False."""
    return False


def reset() -> None:
    """There is no compiled code to forget."""


allow_in_graph = assume_constant_result = disable
is_dynamo_compiling = is_exporting = is_compiling

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        raise missing_name("torch.compiler", name)
