"""`at.name`: every declared op, taking by position all that C++ passes by position."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from importlib import import_module
from operator import attrgetter
from types import ModuleType
from typing import Any

from atenshim._core.registry import EXPORTED
from atenshim._core.tensor import Tensor
from atenshim._missing import describe_missing
from atenshim.c10 import Device, DeviceType, Layout, MemoryFormat, ScalarType, TensorOptions
from atenshim.ops import _vocabulary
from atenshim.ops._declared import SPELLINGS, Spelling

# What C++ has under `torch::`, and Python in namespaces that load on first use.
_ELSEWHERE = {"autograd": "autograd", "nn": "nn", "RegisterOperators": "library.RegisterOperators"}
_OPTIONS = (TensorOptions, ScalarType, Layout, Device, DeviceType)
_LONG_FORM: dict[str, Any] = {
    "dtype": ScalarType | None,
    "layout": Layout | None,
    "device": Device | DeviceType | str | None,
    "pin_memory": bool | None,
}


def _split_at_options(args: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any], Sequence[Any]]:
    """A factory's arguments before its options, the options as keywords, and the arguments after them."""
    for start, arg in enumerate(args):
        if arg is not None and not isinstance(arg, _OPTIONS):
            continue
        four = args[start : start + 4]
        if len(four) == 4 and all(map(isinstance, four, _LONG_FORM.values())):
            return args[:start], dict(zip(_LONG_FORM, four, strict=True)), args[start + 4 :]
        if arg is not None:
            return args[:start], TensorOptions(arg).keywords(), args[start + 1 :]
    return args, {}, ()


def _factory_arguments(op: Spelling, args: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any]]:
    leading, keywords, trailing = _split_at_options(args)
    if leading and (leading[-1] is None or isinstance(leading[-1], EXPORTED.get("Generator", ()))):
        *leading, generator = leading
        if generator is not None:
            keywords["generator"] = generator
    for arg in trailing:
        if isinstance(arg, MemoryFormat | bool):
            keywords["is_coalesced" if isinstance(arg, bool) else "memory_format"] = arg
        elif arg is not None:
            raise TypeError(
                f"{op.name}() takes one TensorOptions or all of (dtype, layout, device, pin_memory), "
                f"but {arg!r} follows them"
            )
    return leading, keywords


def _plain_arguments(op: Spelling, args: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any]]:
    """Surplus arguments go to the parameters that are keyword-only in Python."""
    names, keyword_only = op.parameters.args, op.parameters.kwonlyargs
    keywords = {}
    if args and isinstance(args[-1], ScalarType) and "dtype" in (*names, *keyword_only):
        *args, keywords["dtype"] = args
    if op.parameters.varargs is None and len(names) < len(args) <= len(names) + len(keyword_only):
        args, surplus = args[: len(names)], args[len(names) :]
        keywords |= zip(keyword_only, surplus, strict=False)
    return args, keywords


def _function(op: Spelling) -> Callable[..., Any]:
    is_factory = op.parameters.varkw == "options"
    convert = _factory_arguments if is_factory else _plain_arguments

    @functools.wraps(op.call)
    def call(*args: Any, **kwargs: Any) -> Any:
        positional, keywords = convert(op, args)
        if is_factory and "options" in kwargs:
            keywords |= TensorOptions(kwargs.pop("options")).keywords()
        return op.call(*positional, **keywords, **kwargs)

    return call


def _out_function(op: Spelling) -> Callable[..., Any]:
    function = _function(op)

    def call(*args: Any, **kwargs: Any) -> Any:
        has_several = op.out_arguments and (op.name not in ("max", "min") or len(args) > 3 or "dim" in kwargs)
        count = len(op.out_arguments) if has_several else 1
        if len(args) < count or not all(isinstance(out, Tensor) for out in args[:count]):
            raise TypeError(f"{op.name}_out() takes its {count} out tensor(s) first")
        if op.parameters.varkw == "options":  # with no options, the out tensor decides
            kwargs = {"dtype": args[0].dtype, "layout": args[0].layout} | kwargs
        return function(*args[count:], out=args[:count] if has_several else args[0], **kwargs)

    call.__name__ = call.__qualname__ = f"{op.name}_out"
    return call


def look_up(name: str) -> Any:
    """What `at::name` means: an op, its out form, or anything else that C++ reaches through that namespace."""
    if not name.startswith("_") and not isinstance(found := getattr(_vocabulary, name, _vocabulary), ModuleType):
        return found
    plain = name.removesuffix("_symint")
    if plain in SPELLINGS:
        return _function(SPELLINGS[plain])
    if (op := SPELLINGS.get(plain.removesuffix("_out"))) is not None and not op.in_place:
        return _out_function(op)
    if name in _ELSEWHERE:
        return attrgetter(_ELSEWHERE[name])(import_module("atenshim"))
    if name in EXPORTED:
        return EXPORTED[name]
    raise AttributeError(
        f"{describe_missing(f'at::{name}')} If '{name}' is an extension's namespace, define it with atenshim.library."
    )
