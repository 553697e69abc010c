"""TorchScript's entry points. Nothing is compiled: each hands back the plain Python."""

from __future__ import annotations

import builtins
import functools
from collections import OrderedDict
from collections.abc import Callable
from types import UnionType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, Union, cast, get_args, get_origin
from typing import Final as Final

from atenshim._missing import stand_in
from atenshim.futures import Future as Future
from atenshim.nn import Module

Target = TypeVar("Target")


class Attribute(NamedTuple):
    """A module's attribute with its type. Scripting the module leaves the value alone in its place."""

    value: Any
    type: Any


class TracerWarning(Warning):
    """For warning filters."""


class ScriptModule(Module):
    """A base class like any Module."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value.value if builtins.isinstance(value, Attribute) else value)


def script(obj: Target, *_hints: Any, **_named_hints: Any) -> Target:
    """A scripted module shares its parameters and buffers with the original, and has a training mode of its own.

    The other arguments guide a compiler, and cannot change what the Python computes.
    """
    if not builtins.isinstance(obj, Module):
        return obj
    scripted = _on_same_tensors(obj)
    for module in scripted.modules():
        for name, member in list(vars(module).items()):
            if builtins.isinstance(member, Attribute):
                setattr(module, name, member.value)
    return cast(Target, scripted)


def trace(func: Target, *_hints: Any, **_named_hints: Any) -> Target:
    """A module's trace shares its parameters and buffers, and goes on computing in the mode that it was traced in."""
    if builtins.isinstance(owner := getattr(func, "__self__", None), Module):
        return cast(Target, getattr(_in_fixed_mode(owner), cast(Any, func).__name__))
    return cast(Target, _in_fixed_mode(func)) if builtins.isinstance(func, Module) else func


def _on_same_tensors(root: Module) -> Module:
    """A copy of the module tree, whose attributes and hooks can change apart from the original's."""
    copies = {id(module): object.__new__(type(module)) for module in root.modules()}
    for module in root.modules():
        own = vars(copies[id(module)])
        own.update(
            (name, value.copy() if type(value) in (dict, OrderedDict) else value)
            for name, value in vars(module).items()
        )
        own["_modules"].update((name, copies.get(id(child))) for name, child in module._modules.items())
    return copies[id(root)]


def _in_fixed_mode(root: Module) -> Module:
    """A copy that `train()` and `eval()` leave as it is."""
    fixed = _on_same_tensors(root)
    for module in fixed.modules():
        vars(module)["train"] = functools.partial(_stay_in_mode, module)
    return fixed


def _stay_in_mode(module: Module, mode: bool = True) -> Module:  # noqa: ARG001 - the trace has fixed it
    return module


def ignore(drop: Any = False, **_hints: Any) -> Callable[..., Any]:
    """A decorator, with or without parentheses."""
    return drop if callable(drop) else script


def annotate(_the_type: object, the_value: Target) -> Target:
    """Return the value as it is. The type matters only to a compiler."""
    return the_value


def isinstance(obj: Any, target_type: Any) -> bool:
    """Python's `isinstance`, which also looks inside for a type such as `List[Tensor]` or `Optional[int]`."""
    kind, parts = get_origin(target_type), get_args(target_type)
    if kind in (Union, UnionType) or type(target_type) is tuple:
        return any(isinstance(obj, part) for part in parts or target_type)
    if not builtins.isinstance(obj, kind or target_type):
        return False
    if kind is dict:
        return all(isinstance(key, parts[0]) and isinstance(value, parts[1]) for key, value in obj.items())
    if kind is tuple and parts[-1] is not ...:
        return len(obj) == len(parts) and all(map(isinstance, obj, parts))
    return not parts or all(isinstance(item, parts[0]) for item in obj)


def fork(func: Callable[..., Target], *args: Any, **kwargs: Any) -> Future[Target]:
    """Call `func` at once, as torch does outside a script, and give its result as a future."""
    future: Future[Target] = Future()
    future.set_result(func(*args, **kwargs))
    return future


def wait(future: Future[Target]) -> Target:
    """The result of a `fork`."""
    return future.wait()


def is_scripting() -> bool:
    """Always False, since scripted code runs as plain Python."""
    return False


export = unused = interface = script_method = script_if_tracing = _overload = _overload_method = script
freeze = optimize_for_inference = _script_if_tracing = script
is_tracing, _fork, _wait = is_scripting, fork, wait


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        return stand_in("torch.jit", name)
