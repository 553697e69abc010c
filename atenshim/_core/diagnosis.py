"""Naming the cause of an op's failure. Arguments are held against the signature only then, so a good call is free."""

from __future__ import annotations

import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from atenshim._core.tensor import Tensor
from atenshim.c10 import Layout, MemoryFormat, ScalarType
from atenshim.c10.limits import MAX_DIMS

# How NumPy refuses a shape. It has no exception type for either.
_TOO_LARGE = re.compile(
    r"array is too big|Maximum allowed (dimension|size) exceeded|(iterator|dimensions) (is )?too large"
)
_TOO_MANY_DIMS = re.compile(
    r"maximum supported dimension|number of dimensions must be|index arrays cannot be above|dimensions for generalized"
)
_NEEDS_STRIDED = " needs a strided tensor"


def _instance_of(*kinds: type) -> Callable[[object], bool]:
    return lambda arg: isinstance(arg, kinds)


def _sequence_of(annotation: str) -> Callable[[object], bool]:
    return lambda arg: isinstance(arg, tuple | list | range) and all(_fits(item, annotation) for item in arg)


def _number(kind: type) -> Callable[[object], bool]:
    return lambda arg: isinstance(arg, kind | np.bool_) or (isinstance(arg, Tensor) and arg.numel() == 1)


_TESTS: dict[str, Callable[[object], bool]] = {
    "None": _instance_of(type(None)),
    "Tensor": _instance_of(Tensor),
    "ScalarType": _instance_of(ScalarType, type),
    "Layout": _instance_of(Layout),
    "MemoryFormat": _instance_of(MemoryFormat),
    "str": _instance_of(str),
    "bool": _number(numbers.Integral),
    "int": _number(numbers.Integral),
    "float": _number(numbers.Real),
    "Number": _number(numbers.Number),
    "Operand": lambda arg: _fits(arg, "Tensor | Number"),
    "Tolerance": lambda arg: _fits(arg, "Tensor | float | None"),
    "Dims": lambda arg: _fits(arg, "int | Shape | None"),
    "Shape": _sequence_of("int"),
    "list[bool]": _sequence_of("bool"),
    "Sequence[Tensor]": _sequence_of("Tensor"),
    "Sequence[Tensor | None]": _sequence_of("Tensor | None"),
    "Generator": lambda arg: hasattr(arg, "manual_seed"),
}
_PLAIN_WORDS = {
    "Operand": "Tensor | Number",
    "Dims": "int | tuple of ints",
    "Shape": "tuple of ints",
    "ScalarType": "dtype",
}


def _fits(arg: object, annotation: str) -> bool:
    """An annotation with no test here takes anything."""
    return any(kind not in _TESTS or _TESTS[kind](arg) for kind in re.split(r" \| (?![^\[]*\])", annotation))


def _type_name(arg: object) -> str:
    if isinstance(arg, tuple | list) and arg:
        return f"{type(arg).__name__} of {' and '.join(sorted({type(item).__name__ for item in arg}))}"
    return type(arg).__name__


def _annotated(body: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[tuple[str, str, Any]]:
    """The name, annotation and value of each argument. Nothing if they do not match the parameters, as Python says."""
    import inspect

    signature = inspect.signature(body)
    try:
        bound = signature.bind(*args, **{key: arg for key, arg in kwargs.items() if key in signature.parameters})
    except TypeError:
        return []
    return [
        (name, str(parameter.annotation), arg)
        for name, given in bound.arguments.items()
        for parameter in [signature.parameters[name]]
        for arg in (given if parameter.kind is parameter.VAR_POSITIONAL else (given,))
    ]


def diagnose(
    name: str, body: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], error: Exception
) -> None:
    """Raise a clearer error than the one that `body` gave, if there is one."""
    message = str(error)
    if isinstance(error, RuntimeError):
        if _NEEDS_STRIDED in message:  # the outermost op, which the user called, is the last to put its name
            error.args = (f"{name}(){message[message.index(_NEEDS_STRIDED) :]}",)
        if "only supports up to 32 dimensions" in message:  # np.broadcast, and what is built on it
            raise RuntimeError(f"{name}() takes at most 32 dims here, though a tensor may have {MAX_DIMS}") from None
        return
    for parameter, annotation, arg in _annotated(body, args, kwargs):
        if not _fits(arg, annotation):
            wanted = re.sub(r"\w+", lambda word: _PLAIN_WORDS.get(word[0], word[0]), annotation).replace("|", "or")
            raise TypeError(f"{name}(): argument '{parameter}' must be {wanted}, not {_type_name(arg)}") from None
        for item in arg if isinstance(arg, tuple | list) else (arg,):
            if isinstance(item, int) and not -(2**63) <= item < 2**63 and "does not fit" not in message:
                raise OverflowError(f"{name}(): argument '{parameter}' does not fit in 64 bits: {item}") from None
    if isinstance(error, MemoryError) or _TOO_LARGE.search(message):
        raise RuntimeError(f"{name}(): can't allocate memory for the result. {message}".rstrip()) from None
    if _TOO_MANY_DIMS.search(message):
        raise RuntimeError(
            f"{name}(): a tensor has at most {MAX_DIMS} dims, and this call needs more on its way"
        ) from None
