"""Names and docstrings for the functions that this package makes from ops."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def standing_for(op: Callable[..., Any], function: Function, name: str | None = None) -> Function:
    """`function`, under the name that the standard gives to `op`. It keeps its own signature."""
    function.__name__ = function.__qualname__ = name or op.__name__
    function.__doc__ = f"The op `{op.__name__}`, with the array API standard's arguments and dtypes."
    return function
