"""What C++ passes by position and Python by keyword alone: `t.add(u, 2)`, `t.new_zeros(sizes, options)`."""

from __future__ import annotations

from typing import Any

from atenshim._core.parameters import Parameters
from atenshim.c10 import TensorOptions

# Flags are not among these: a stray True or 0 is more likely a slip than a port.
_BY_POSITION = ("beta", "alpha", "value", "rounding_mode", "dtype", "memory_format")


def trailing_keywords(parameters: Parameters) -> list[str]:
    """The keyword-only parameters that may also follow the positional ones."""
    return [name for name in parameters.by_name if name in _BY_POSITION and name not in parameters.positional]


def in_python_order(
    parameters: Parameters, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments, with surplus ones as keywords if they all fit."""
    if parameters.is_factory and args and isinstance(args[-1], TensorOptions):
        return args[:-1], args[-1].keywords() | kwargs
    count = len(parameters.positional)
    if parameters.rest is not None or len(args) <= count:
        return args, kwargs
    named = dict(zip(trailing_keywords(parameters), args[count:], strict=False))
    fits = all(name not in kwargs and parameters.by_name[name].allows(arg) for name, arg in named.items())
    return (args[:count], named | kwargs) if fits and count + len(named) == len(args) else (args, kwargs)
