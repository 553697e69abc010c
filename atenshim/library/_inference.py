"""A schema from a function's annotations."""

from __future__ import annotations

import inspect
import json
import types
import typing
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from atenshim._core.tensor import Tensor
from atenshim.c10 import Device, ScalarType

_NAMES = {
    Tensor: "Tensor",
    int: "SymInt",
    float: "float",
    bool: "bool",
    str: "str",
    ScalarType: "ScalarType",
    Device: "Device",
}


def _type_name(annotation: Any, role: str) -> str:
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        present = {member for member in members if member is not types.NoneType}
        optional = "?" * (len(present) < len(members))
        if len(present) == 1:
            return _type_name(present.pop(), role) + optional
        if {int, float} <= present <= {int, float, bool, complex}:
            return f"Scalar{optional}"
    elif origin in (list, Sequence) and members:
        return f"{_type_name(members[0], role)}[]"
    elif origin is tuple and members and ... not in members:
        return f"({', '.join(_type_name(member, role) for member in members)})"
    elif origin is dict and members:
        return f"Dict({', '.join(_type_name(member, role) for member in members)})"
    elif annotation in _NAMES:
        return _NAMES[annotation]
    found = "no annotation" if annotation is inspect.Parameter.empty else f"the annotation {annotation}"
    raise ValueError(
        f"infer_schema: {role} has {found}. Use {', '.join(kind.__name__ for kind in _NAMES)}, an optional, list, "
        "tuple or dict of them, or give a schema."
    )


def _default_text(value: Any) -> str:
    if isinstance(value, str | Device):
        return json.dumps(str(value), ensure_ascii=False)
    return str(value).removeprefix("torch.")


def infer_schema(
    prototype_function: Callable[..., Any], /, *, mutates_args: str | Iterable[str], op_name: str | None = None
) -> str:
    """`mutates_args` names the tensors that the function writes to, or is "unknown" for all of them."""
    if isinstance(mutates_args, str) and mutates_args != "unknown":
        raise ValueError(f"mutates_args must be a sequence of names or 'unknown', not {mutates_args!r}")
    signature = inspect.signature(prototype_function, eval_str=True)
    unmatched = set() if mutates_args == "unknown" else set(mutates_args)
    parts: list[str] = []
    for position, (name, parameter) in enumerate(signature.parameters.items()):
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise ValueError(f"infer_schema: parameter {name} is {parameter.kind.description}, which a schema lacks")
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        type_name = _type_name(parameter.annotation, f"parameter {name}")
        if type_name.startswith("Tensor") and (name in unmatched or mutates_args == "unknown"):
            type_name = type_name.replace("Tensor", f"Tensor(a{position}!)")
            unmatched.discard(name)
        default = "" if parameter.default is parameter.empty else f"={_default_text(parameter.default)}"
        parts.append(f"{type_name} {name}{default}")
    if unmatched:
        raise ValueError(f"infer_schema: mutates_args names {sorted(unmatched)}, which are not tensor parameters")
    returned = signature.return_annotation
    if returned is None or typing.get_origin(returned) is tuple:
        results = f"({', '.join(_type_name(member, 'a result') for member in typing.get_args(returned))})"
    else:
        results = _type_name(returned, "the result")
    return f"{op_name or ''}({', '.join(parts)}) -> {results}"
