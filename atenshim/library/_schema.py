"""Op schemas, such as `scale(Tensor x, float by=2, *, int[]? dims=None) -> Tensor`: reading one, and applying it."""

from __future__ import annotations

import ast
import numbers
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import atenshim
from atenshim._core.base import TensorBase
from atenshim._core.tensor import Tensor
from atenshim.c10 import Device, Layout, MemoryFormat, ScalarType

REQUIRED: Any = object()


def _instance(kind: Any, convert: Callable[[Any], Any] = lambda value: value) -> Callable[[Any], Any]:
    def accept(value: Any) -> Any:
        if not isinstance(value, kind):
            raise TypeError
        return convert(value)

    return accept


def _number(kind: Any, convert: Callable[[Any], Any] = lambda value: value) -> Callable[[Any], Any]:
    accept = _instance(kind, convert)

    def accept_boxed(value: Any) -> Any:
        is_boxed = isinstance(value, np.generic) or (isinstance(value, Tensor) and value.numel() == 1)
        return accept(value.item() if is_boxed else value)

    return accept_boxed


# Each returns what a kernel gets for a value, or raises TypeError.
_BASE_TYPES: dict[str, Callable[[Any], Any]] = {
    "Tensor": _instance(Tensor),
    **dict.fromkeys(("int", "SymInt", "DeviceIndex"), _number(int, operator.index)),
    **dict.fromkeys(("float", "SymFloat"), _number(numbers.Real, float)),
    **dict.fromkeys(("bool", "SymBool"), _number(numbers.Real, bool)),
    "complex": _number(numbers.Complex, complex),
    "Scalar": _number(numbers.Complex),
    "str": _instance(str),
    "ScalarType": _instance(ScalarType),
    "Layout": _instance(Layout),
    "MemoryFormat": _instance(MemoryFormat),
    "Device": _instance(Device | str, Device),
    "Generator": _instance(atenshim.Generator),
    "Any": _instance(object),
}

_SCHEMA = re.compile(r"\s*(?:(\w+)::)?(\w+)(?:\.(\w+))?\s*\((.*)\)\s*->\s*(\S.*?)\s*", re.DOTALL)
_ARGUMENT = re.compile(
    r"(?P<base>\w+|(?=\())(?P<inner>\([\w\s,!?*|>()\[\]-]*\))?(?P<suffixes>(?:\?|\[\d*\])*)"
    r"(?:(?<=\W)|\s|$)\s*(?P<name>\w*)\s*(?:=\s*(?P<default>.+))?",
    re.DOTALL,
)
_TOKEN = re.compile(r"""\"(?:\\.|[^"])*"|'(?:\\.|[^'])*'|.""", re.DOTALL)


def _split(text: str) -> list[str]:
    """At the commas outside brackets and quotes."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts] if text.strip() else []


def _converter(type_name: str) -> Callable[[Any], Any]:
    if type_name.endswith("?"):
        present = _converter(type_name[:-1])
        return lambda value: (
            None if value is None or (isinstance(value, TensorBase) and not value.defined()) else present(value)
        )
    if type_name.endswith("]"):
        element_type, _, length = type_name[:-1].rpartition("[")
        element = _converter(element_type)

        def convert_list(value: Any) -> list[Any]:
            if isinstance(value, list | tuple | range):
                return list(map(element, value))
            if not length:
                raise TypeError
            return [element(value)] * int(length)

        return convert_list
    if container := re.fullmatch(r"Dict\((.*)\)", type_name):
        key, item = map(_converter, _split(container[1]))
        return _instance(dict, lambda value: {key(name): item(entry) for name, entry in value.items()})
    if type_name.startswith("("):
        members = list(map(_converter, _split(type_name[1:-1])))

        def convert_tuple(value: Any) -> tuple[Any, ...]:
            if not isinstance(value, list | tuple) or len(value) != len(members):
                raise TypeError
            return tuple(convert(item) for convert, item in zip(members, value, strict=True))

        return convert_tuple
    if type_name not in _BASE_TYPES:
        known = f"{', '.join(_BASE_TYPES)}, Dict(key, value) and tuples such as (str, int)"
        raise ValueError(f"unknown type '{type_name}'; the types are {known}")
    return _BASE_TYPES[type_name]


def _default(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        constant = getattr(atenshim, text.removeprefix("torch."), None)
        if not isinstance(constant, ScalarType | Layout | MemoryFormat):
            raise ValueError(f"cannot read the default value {text}") from None
        return constant


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    convert: Callable[[Any], Any]
    default_value: Any = REQUIRED
    is_write: bool = False
    kwarg_only: bool = False

    @classmethod
    def parse(cls, text: str) -> Argument:
        if (match := _ARGUMENT.fullmatch(text)) is None:
            raise ValueError(f"cannot read '{text}' as a type and a name")
        inner = match["inner"] or ""  # a Dict's or a tuple's types, or else an alias annotation
        type_name = match["base"] + (inner if match["base"] in ("Dict", "") else "") + match["suffixes"]
        argument = cls(match["name"], type_name, _converter(type_name), is_write="!" in inner)
        if match["default"] is None:
            return argument
        try:
            return replace(argument, default_value=argument.convert(_default(match["default"])))
        except TypeError:
            raise ValueError(f"the default in '{text}' is not of its type") from None


def _arguments(text: str) -> tuple[Argument, ...]:
    parts = _split(text)
    star = parts.index("*") if "*" in parts else len(parts)
    keyword_only = (replace(Argument.parse(part), kwarg_only=True) for part in parts[star + 1 :])
    arguments = (*map(Argument.parse, parts[:star]), *keyword_only)
    if len({argument.name for argument in arguments} - {""}) < len(arguments):
        raise ValueError("every argument needs a name of its own")
    return arguments


class Schema:
    def __init__(self, text: str, namespace: str) -> None:
        try:
            if (match := _SCHEMA.fullmatch(text)) is None:
                raise ValueError("it must read `name(arguments) -> results`")
            if match[1] not in (None, namespace):
                raise ValueError(f"it names another namespace than the library's, {namespace}")
            results = match[5][1:-1] if match[5].startswith("(") and match[5].endswith(")") else match[5]
            self.arguments, self.returns = _arguments(match[4]), tuple(map(Argument.parse, _split(results)))
        except ValueError as error:
            raise RuntimeError(f"invalid schema '{text}': {error}") from None
        self.name, self.overload_name = f"{namespace}::{match[2]}", match[3] or ""
        self.is_mutable = any(argument.is_write for argument in self.arguments)
        self._text = f"{namespace}::{text[match.start(2) :].strip()}"
        self._positional = sum(not argument.kwarg_only for argument in self.arguments)

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Every argument, converted, as a kernel takes it: by position unless it is keyword-only."""
        if len(args) > self._positional:
            raise self._refusal(f"takes at most {self._positional} positional argument(s) but got {len(args)}")
        unused, values = dict(kwargs), []
        for position, argument in enumerate(self.arguments):
            value = args[position] if position < len(args) else unused.pop(argument.name, argument.default_value)
            if value is REQUIRED:
                raise self._refusal(f"is missing a value for argument '{argument.name}'")
            values.append(self._converted(argument, value, f"argument '{argument.name}'"))
        if unused:
            raise self._refusal(f"got an unknown or repeated keyword argument '{min(unused)}'")
        names = (argument.name for argument in self.arguments[self._positional :])
        return values[: self._positional], dict(zip(names, values[self._positional :], strict=True))

    def checked_result(self, result: Any) -> Any:
        if len(self.returns) == 1:
            return self._converted(self.returns[0], result, "its result")
        if not self.returns and result is None:
            return None
        if not isinstance(result, tuple | list) or len(result) != len(self.returns):
            raise self._refusal(f"must return {len(self.returns)} results, but its kernel gave {type(result).__name__}")
        return tuple(self._converted(*pair, "a result") for pair in zip(self.returns, result, strict=True))

    def _converted(self, argument: Argument, value: Any, role: str) -> Any:
        try:
            return argument.convert(value)
        except TypeError:
            found = type(value).__name__
            raise self._refusal(f"expected a value of type '{argument.type}' for {role} but found '{found}'") from None

    def _refusal(self, complaint: str) -> RuntimeError:
        return RuntimeError(f"{self.name}() {complaint}. Declaration: {self}")

    def __repr__(self) -> str:
        return self._text
