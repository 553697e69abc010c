"""What pruning and the hook forms of the norms share: a weight that a forward pre-hook computes from other tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from atenshim._core.tensor import Tensor
from atenshim.nn.parameter import Parameter

if TYPE_CHECKING:
    from atenshim.nn.modules.module import Module

Hook = TypeVar("Hook")
Layer = TypeVar("Layer", bound="Module")


def find_hook(module: Module, kind: type[Hook], is_wanted: Callable[[Hook], bool]) -> tuple[int, Hook] | None:
    """The module's first such forward pre-hook, with its key."""
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, kind) and is_wanted(hook):
            return key, hook
    return None


def pop_hook(module: Module, kind: type[Hook], name: str, is_wanted: Callable[[Hook], bool]) -> Hook:
    if (found := find_hook(module, kind, is_wanted)) is None:
        raise ValueError(f"'{name}' of this {type(module).__name__} has no {kind.__name__} to remove")
    del module._forward_pre_hooks[found[0]]
    return found[1]


def take_parameter(module: Module, name: str) -> Parameter:
    """Remove a parameter, so that its name is free for a computed tensor."""
    parameter = getattr(module, name)
    if not isinstance(parameter, Parameter):
        raise TypeError(f"'{name}' of this {type(module).__name__} is a {type(parameter).__name__}, not a Parameter")
    parameter.numel()  # a lazy one refuses this
    delattr(module, name)
    return parameter


def make_permanent(module: Module, name: str, weight: Tensor, *suffixes: str) -> None:
    """Put `weight` back as a parameter, in place of the tensors that it was computed from."""
    for suffix in suffixes:
        delattr(module, f"{name}_{suffix}")
    setattr(module, name, weight if isinstance(weight, Parameter) else Parameter(weight.detach()))
