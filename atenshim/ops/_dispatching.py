"""Offering a call to `__torch_dispatch__` as the ATen overload that torch would make of it."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from atenshim._core.arguments import int_tuple
from atenshim._core.derivative import is_recorded
from atenshim._core.entry import Form
from atenshim._core.overriding import DECLINED, UntakenCallError, operands_of
from atenshim._core.tensor import Tensor
from atenshim.ops._aten import aten
from atenshim.ops._decompositions import DECOMPOSITIONS, SEEN_THROUGH
from atenshim.ops._namespace import OpOverload, OpOverloadPacket

# Of these, torch passes a number as the `Tensor` overload's operand.
_WRAP_NUMBERS = ("add", "sub", "mul", "div")
_NOT_DIFFERENTIABLE = ("detach", "_like", "new_", "_local_scalar_dense")


def dispatch(form: Form, dispatchers: Sequence[Tensor], args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Any:
    """The answer of the operands' types, or DECLINED if the form's own kernel should run."""
    if form.name in SEEN_THROUGH:
        return DECLINED
    if out is None and (decomposed := form.decomposed or DECOMPOSITIONS.get(form.name)) is not None:
        result = decomposed(*args, **kwargs)
        if result is not DECLINED:
            return result
    args, kwargs = _as_in_schema(form, args, kwargs)
    overload = _overload(getattr(aten, form.name), args, kwargs, out is not None)
    if out is not None:
        kwargs["out"] = out
    kinds = tuple(map(type, dispatchers))
    for operand in dispatchers:
        result = operand.__torch_dispatch__(overload, kinds, args, kwargs)
        if result is not NotImplemented:
            _check_history(overload, args, kwargs, result)
            if form.name.endswith("_"):
                return args[0]
            return tuple(result) if type(result) is list else result
    raise UntakenCallError(f"{overload} was declined by the __torch_dispatch__ of {kinds}")


def _as_in_schema(form: Form, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """By position wherever the schema allows, with sizes and dims as lists, and without trailing defaults."""
    signature = inspect.signature(form.__wrapped__)
    bound = signature.bind(*args, **kwargs)
    given, positional = dict(bound.arguments), []
    keywords: dict[str, Any] = {}
    for name, parameter in signature.parameters.items():
        value = given.get(name, parameter.default)
        if parameter.kind is parameter.VAR_KEYWORD:
            keywords |= given.get(name, {})
        elif parameter.kind is parameter.KEYWORD_ONLY:
            if not _is_default(value, parameter.default):
                keywords[name] = value
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            positional.append((list(value) if type(value) is tuple else value, parameter.default))
        elif parameter.annotation.startswith("int | Shape") and given.get(name):
            positional.append((list(int_tuple(given[name])), parameter.empty))
        else:
            positional += [(item, parameter.empty) for item in given.get(name, ())]
    if "stable" in keywords:  # sort's overload takes all by keyword
        keywords |= dict(zip(("dim", "descending"), (value for value, _ in positional[1:]), strict=False))
        del positional[1:]
    while positional and _is_default(*positional[-1]):
        positional.pop()
    return tuple(value for value, _ in positional), keywords


def _is_default(value: object, default: object) -> bool:
    return value is default or (type(value) is type(default) and value == default)


def _overload(packet: OpOverloadPacket, args: Sequence[Any], kwargs: dict[str, Any], has_out: bool) -> OpOverload:
    """Our overloads share one body, and ATen names each after what sets its arguments apart."""
    name, declared = packet.__name__.rstrip("_"), packet.declared_overloads
    names = [overload for overload in declared if ("out" in overload.split("_")) == has_out]
    second = args[1] if len(args) > 1 else None
    wanted = ["Tensor_mode"] if kwargs.get("rounding_mode") else ["stable"] if "stable" in kwargs else []
    kinds = ["Tensor" if isinstance(arg, Tensor) or name in _WRAP_NUMBERS else "Scalar" for arg in args[:2]]
    if isinstance(second, Tensor) or (second is not None and "Scalar" in "".join(names)):
        wanted += ["_".join(kinds), kinds[-1], "other"]
    if name == "scatter":
        wanted.append("src" if isinstance(args[-1], Tensor) else "value")
    if second is not None or "dim" in kwargs:
        wanted += ["dims", "dim_IntList", "dim", "sizes"] if isinstance(second, list) else ["dim_IntList", "dim"]
    chosen = next((overload for overload in (*wanted, "default") if overload in names), None)
    return getattr(packet, chosen or (names[0] if names else "out" if has_out else "default"))  # type: ignore[no-any-return]


def _check_history(overload: OpOverload, args: Sequence[Any], kwargs: dict[str, Any], result: Any) -> None:
    """Autograd runs inside the handler's own calls here, so a wrapper that hides its tensor would cut the graph."""
    first = result[0] if isinstance(result, tuple | list) and result else result
    if not isinstance(first, Tensor) or not first.dtype.is_inexact or first.requires_grad:
        return
    if is_recorded(list(operands_of(args, kwargs))) and not any(mark in str(overload) for mark in _NOT_DIFFERENTIABLE):
        raise NotImplementedError(
            f"{overload}: an operand requires grad, but __torch_dispatch__ returned a {type(first).__name__} with no "
            "history. Autograd follows the tensors that the handler computes on: let those require grad, in place of "
            "their wrapper, or override __torch_function__."
        )
