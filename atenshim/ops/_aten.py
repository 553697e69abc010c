"""`ops.aten`: every declared op, taking the keywords of ATen's schemas."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from atenshim._missing import missing_name
from atenshim.ops._declared import SPELLINGS, Spelling
from atenshim.ops._namespace import OpNamespace, OpOverloadPacket


def _in_python_terms(op: Spelling, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    """Rename `kwargs` in place, and return the positional arguments."""
    names = op.parameters.args
    if "self" in kwargs:
        own = next((name for name in ("self", "input") if name in names), None)
        if own is not None and own != names[0]:
            kwargs[own] = kwargs.pop("self")
        elif args:
            raise RuntimeError(f"aten::{op.name}() got argument 'self' both by position and by keyword")
        else:
            args = (kwargs.pop("self"),)
    if "grad_input" in kwargs and "grad_input" not in names:
        kwargs["out"] = kwargs.pop("grad_input")
    if op.out_arguments and all(name in kwargs for name in op.out_arguments):
        kwargs["out"] = tuple(map(kwargs.pop, op.out_arguments))
    return args


def _caller(op: Spelling, overload: str = "") -> Callable[..., Any]:
    """Overloads share one body, which tells them apart by the arguments' types."""
    needs_out = not {"out", "grad", "X"}.isdisjoint(overload.split("_"))

    def call(*args: Any, **kwargs: Any) -> Any:
        if kwargs:
            args = _in_python_terms(op, args, kwargs)
        if needs_out and kwargs.get("out") is None:
            raise RuntimeError(f"aten::{op.name}.{overload}() is missing its out argument")
        if overload == "default" and "out" in kwargs:
            raise RuntimeError(f"aten::{op.name}.default() takes no out argument; use the op's out overload")
        return op.call(*args, **kwargs)

    return call


def _packet(op: Spelling) -> OpOverloadPacket:
    packet = OpOverloadPacket("aten", op.name, _caller(op))
    packet.declared_overloads = op.declared.overloads
    for overload in ("default", *op.declared.overloads, "out"):
        if not (op.in_place and "out" in overload.split("_")):
            packet._add(overload, _caller(op, overload))
    return packet


class _Aten(OpNamespace):
    def __getattr__(self, name: str) -> OpOverloadPacket:
        if name not in SPELLINGS:
            raise missing_name("torch.ops.aten", name)
        packet: OpOverloadPacket = vars(self).setdefault(name, _packet(SPELLINGS[name]))
        return packet

    def __iter__(self) -> Iterator[str]:
        return iter(SPELLINGS)

    def __dir__(self) -> list[str]:
        return list(SPELLINGS)


aten = _Aten("aten")
