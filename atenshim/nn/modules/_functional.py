"""Layers that only hold a function's settings."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, TypeVar, dataclass_transform

from atenshim._core.tensor import Tensor
from atenshim.nn.modules.module import Module

Layer = TypeVar("Layer", bound=Module)


def settings_text(module: Module, *names: str) -> str:
    return ", ".join(f"{name}={getattr(module, name)!r}" for name in names)


@dataclass_transform(eq_default=False)
def calls(function: Callable[..., Tensor]) -> Callable[[type[Layer]], type[Layer]]:
    """Make a layer's annotated fields its constructor's arguments, which `forward` passes on to `function` by name."""

    def complete(cls: type[Layer]) -> type[Layer]:
        fields: Any = dataclasses.dataclass(cls, eq=False, repr=False)
        assign_fields, names = fields.__init__, [field.name for field in dataclasses.fields(fields)]

        @functools.wraps(assign_fields)
        def initialise(self: Module, *args: Any, **kwargs: Any) -> None:
            Module.__init__(self)
            assign_fields(self, *args, **kwargs)

        def forward(self: Module, *inputs: Tensor, **named_inputs: Tensor) -> Tensor:
            return function(*inputs, **named_inputs, **{name: getattr(self, name) for name in names})

        def extra_repr(self: Module) -> str:
            return settings_text(self, *(name for name in names if name != "inplace" or self.inplace))

        for name in vars(cls).keys() & cls.__annotations__:
            delattr(cls, name)  # a default left on the class would hide a buffer of that name
        fields.__init__, fields.forward = initialise, forward
        if cls.extra_repr is Module.extra_repr:
            fields.extra_repr = extra_repr
        return cls

    return complete


class Unlabelled(Module):
    """A layer whose repr shows no settings."""

    def extra_repr(self) -> str:
        return ""
