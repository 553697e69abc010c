"""C++'s older way to register ops, which takes each one's schema from its function."""

from __future__ import annotations

from atenshim.library._inference import infer_schema
from atenshim.library._library import define, impl
from atenshim.library._operator import IMPLICIT, Kernel


class RegisterOperators:
    """`RegisterOperators().op("ns::name", function).op(...)`. What it registers lasts as long as the process."""

    def __init__(self, name: str | None = None, function: Kernel | None = None) -> None:
        if name is not None or function is not None:
            self.op(name, function)  # type: ignore[arg-type]

    def op(self, name: str, function: Kernel) -> RegisterOperators:
        """Define an op that runs `function`. Unless `name` is a whole schema, the annotations give the types."""
        if not callable(function):
            raise TypeError(f"a kernel must be callable, but got {type(function).__name__}")
        name, opening, rest = name.partition("(")
        define(name.strip(), opening + rest or infer_schema(function, mutates_args=()))
        impl(name.strip(), IMPLICIT, function)
        return self
