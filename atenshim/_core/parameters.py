"""What each parameter of an op accepts, read from its annotation."""

from __future__ import annotations

import inspect
import numbers
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Final

import numpy as np

from atenshim._core.overriding import has_dispatch, has_torch_function_type
from atenshim._core.tensor import Tensor
from atenshim.c10 import Layout, MemoryFormat, ScalarType

# How an argument looks, by its type alone. Any other look is a test of whether this one argument is plain.
VALUE: Final = "a plain value"
TENSOR: Final = "a plain tensor"

_SEQUENCES = (tuple, list, range)
_NUMBERS = {"bool": numbers.Integral, "int": numbers.Integral, "float": numbers.Real, "Number": numbers.Number}
_CLASSES: dict[str, type | tuple[type, ...]] = {
    "Never": (),
    "None": type(None),
    "Tensor": Tensor,
    "ScalarType": (ScalarType, type),
    "Layout": Layout,
    "MemoryFormat": MemoryFormat,
    "str": str,
}
_ALIASES = {
    "Operand": "Tensor | Number",
    "Tolerance": "Tensor | float | None",
    "Dims": "int | Shape | None",
    "Shape": "Sequence[int]",
}
_PLAIN_WORDS = {"Sequence": "tuple of ", "list": "tuple of ", "ScalarType": "dtype", "|": "or", "[": "", "]": "s"}


def _alternatives(annotation: str) -> list[str]:
    parts = re.split(r" \| (?![^\[]*\])", annotation)
    return [name for part in parts for name in (_alternatives(_ALIASES[part]) if part in _ALIASES else [part])]


def _needs_closer_look(_arg: object) -> bool:
    return False


class Accepted(dict[type, Any]):
    """The arguments that an annotation allows. As a dict, it gives the look of each type, worked out once."""

    def __init__(self, annotation: str) -> None:
        self.names = _alternatives(annotation)
        sequences = [match[2] for name in self.names if (match := re.fullmatch(r"(Sequence|list)\[(.*)\]", name))]
        self.items_accepted = accepted_by(" | ".join(sequences)) if sequences else None
        known = [name for name in self.names if name in _CLASSES or name in _NUMBERS or name == "Generator"]
        self.takes_anything = len(known) + len(sequences) < len(self.names)
        self.takes_tensors = "Tensor" in self.names
        self.classes = tuple(_CLASSES[name] for name in known if name in _CLASSES)
        self.number_kinds = tuple(_NUMBERS[name] for name in known if name in _NUMBERS)

    def __missing__(self, kind: type) -> Any:
        if has_torch_function_type(kind) or has_dispatch(kind):
            return _needs_closer_look  # not kept, since such classes come and go
        look: Any = _needs_closer_look
        if issubclass(kind, Tensor):
            look = TENSOR if self.takes_tensors or self.takes_anything else look
        elif issubclass(kind, _SEQUENCES) and self.items_accepted is not None:
            look = self.items_accepted.are_plain
        elif self._allows_type(kind):
            look = VALUE
        self[kind] = look
        return look

    def are_plain(self, args: Sequence[Any]) -> bool:
        """Whether each is a plain value or a plain strided tensor."""
        for arg in args:
            look = self[type(arg)]
            if look is not VALUE and not (arg._sparse is None if look is TENSOR else look(arg)):
                return False
        return True

    def _allows_type(self, kind: type) -> bool:
        if self.takes_anything or issubclass(kind, self.classes):
            return True
        if issubclass(kind, (bool, np.bool_)):  # `sort(True)` is a slip for `descending`, and must not mean dim 1
            return any(name in _NUMBERS and name != "int" for name in self.names)
        if issubclass(kind, np.generic) and kind.__name__ == "bfloat16":
            kind = float
        is_number = issubclass(kind, self.number_kinds)
        if not is_number and self.number_kinds and not hasattr(kind, "__len__"):
            is_number = hasattr(kind, "__index__")
        return is_number or ("Generator" in self.names and hasattr(kind, "manual_seed"))

    def allows(self, arg: Any) -> bool:
        if isinstance(self[type(arg)], str) or self._allows_type(type(arg)):
            return True
        if self.items_accepted is not None and isinstance(arg, _SEQUENCES):
            return all(map(self.items_accepted.allows, arg))
        if not isinstance(arg, Tensor | np.ndarray):
            return False
        if self.number_kinds and all(size == 1 for size in arg.shape):
            return True
        return "Sequence[int]" in self.names and arg.ndim == 1

    def adopting(self, arg: Any, adopt: Callable[[Any], Any]) -> Any:
        """`arg`, with other libraries' arrays as tensors wherever a tensor is allowed."""
        if isinstance(self[type(arg)], str):
            return arg
        if isinstance(arg, tuple | list) and (items := self.items_accepted) is not None and items.takes_tensors:
            return type(arg)(items.adopting(item, adopt) for item in arg) if type(arg) in (tuple, list) else arg
        return adopt(arg) if self.takes_tensors and self is not _TARGET and not self._allows_type(type(arg)) else arg

    def __str__(self) -> str:
        names = " | ".join(name for name in self.names if name != "None")
        return re.sub(r"\w+|[|\[\]]", lambda word: _PLAIN_WORDS.get(word[0], word[0]), names)


accepted_by = cache(Accepted)
_ANYTHING, _NOTHING = accepted_by("Any"), accepted_by("Never")
_TARGET = Accepted("Tensor")


def _type_name(arg: object) -> str:
    if isinstance(arg, tuple | list) and arg:
        return f"{type(arg).__name__} of {' and '.join(sorted({type(item).__name__ for item in arg}))}"
    return type(arg).__name__


def refusal(op_name: str, parameter: str, accepted: Accepted, arg: object) -> TypeError:
    return TypeError(f"{op_name}(): argument '{parameter}' must be {accepted}, not {_type_name(arg)}")


class Parameters:
    """A function's parameters, by position and by keyword. This is far quicker to make than inspect's Signature."""

    def __init__(self, function: Callable[..., Any], writes_first: bool = False) -> None:
        function = inspect.unwrap(function)
        code, annotations = function.__code__, function.__annotations__
        named = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        self.positional = named[: code.co_argcount]
        self.by_name = {name: accepted_by(str(annotations.get(name, "Any"))) for name in named}
        self.writes_first = writes_first
        if writes_first and named:  # nor is it adopted, since a write to a converted copy would be lost
            self.by_name[named[0]] = _TARGET
        self.takes_any_keyword = bool(code.co_flags & inspect.CO_VARKEYWORDS)
        self.is_factory = "Unpack[Options]" in annotations.values()
        self.rest: str | None = None
        if code.co_flags & inspect.CO_VARARGS:  # `f(a, b)` may also be spelt `f([a, b])`
            self.rest = code.co_varnames[len(named)]
            one = str(annotations.get(self.rest, "Any"))
            self.by_name[f"*{self.rest}"] = accepted_by(one if "Sequence" in one else f"{one} | Sequence[{one}]")

    def chain(self) -> list[Any]:
        """What each position accepts, as `[accepted, chain of the later ones]`. Its last link is its own next."""
        link: list[Any] = [_NOTHING if self.rest is None else self.by_name[f"*{self.rest}"]]
        link.append(link)
        for name in reversed(self.positional):
            link = [self.by_name[name], link]
        return link

    def name_at(self, position: int) -> str | None:
        return self.positional[position] if position < len(self.positional) else self.rest and f"*{self.rest}"

    def are_plain(self, kwargs: dict[str, Any]) -> bool:
        """It drops `out=None`, which libraries often pass."""
        if not self.writes_first and kwargs.get("out", 0) is None:
            del kwargs["out"]
        for name, arg in kwargs.items():
            if (accepted := self.by_name.get(name)) is None:
                if self.writes_first if name == "out" else not self.takes_any_keyword:
                    return False
                accepted = _TARGET if name == "out" else _ANYTHING
            if accepted[type(arg)] is not VALUE and not accepted.are_plain((arg,)):
                return False
        return True
