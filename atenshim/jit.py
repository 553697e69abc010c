"""TorchScript's entry points. Nothing is compiled: each hands back the plain Python."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar
from typing import Final as Final

from atenshim._missing import missing_name
from atenshim.nn import Module

Target = TypeVar("Target")


class ScriptModule(Module):
    """A base class like any Module."""


def script(obj: Target, *_hints: Any, **_named_hints: Any) -> Target:
    """The other arguments guide a compiler, and cannot change what the Python computes."""
    return obj


def trace(func: Target, *_hints: Any, **_named_hints: Any) -> Target:
    return func


def ignore(drop: Any = False, **_hints: Any) -> Callable[..., Any]:
    """A decorator, with or without parentheses."""
    return drop if callable(drop) else script


def annotate(_the_type: object, the_value: Target) -> Target:
    return the_value


def is_scripting() -> bool:
    return False


export = unused = interface = script_method = script_if_tracing = _overload = _overload_method = script
is_tracing = is_scripting


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        raise missing_name("torch.jit", name)
