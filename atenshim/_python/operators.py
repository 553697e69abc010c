"""Python's operators, each a form of the op that it spells."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from atenshim._core.entry import Form
from atenshim._core.registry import OPS, attach_as
from atenshim._core.tensor import Tensor
from atenshim._core.types import Operand

_ARITHMETIC = {
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "truediv": "div",
    "div": "div",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "pow",
    "matmul": "matmul",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
}
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_UNARY = {"neg": "neg", "pos": "positive", "abs": "abs", "invert": "bitwise_not"}
# torch offers the other operators to `__torch_function__` as their methods, and libraries register those.
_OFFERED_AS_THEMSELVES = {
    *("floordiv", "invert", "and", "or", "xor", "lshift", "rshift"),
    *("iand", "ior", "ixor", "ilshift", "irshift"),
}


def _attach(symbol: str, form: Form, is_reflected: bool = False) -> None:
    def binary(self: Tensor, other: Operand) -> Tensor:
        return form.entry(other, self) if is_reflected else form.entry(self, other)  # type: ignore[no-any-return]

    def product(self: Tensor, other: Tensor) -> Tensor:
        return binary(self, other)

    def unary(self: Tensor) -> Tensor:
        return form.entry(self)  # type: ignore[no-any-return]

    def ordered(kernel: Callable[..., Any]) -> Callable[..., Any]:
        return (lambda self, other: kernel(other, self)) if is_reflected else kernel

    name, like = f"__{symbol}__", unary if symbol in _UNARY else product if "matmul" in symbol else binary
    like.__doc__ = f"The operator for `{form.name}`."
    operator = Form(name, like, ordered(form.strided), ordered(form.sparse), decomposed=like, is_operator=True)
    operator.usual = None if is_reflected else form.usual
    if symbol not in _OFFERED_AS_THEMSELVES and (not is_reflected or symbol in ("radd", "rmul")):
        operator.offered = form.entry
    attach_as(name, operator.entry)


for _symbol, _name in _ARITHMETIC.items():
    _attach(_symbol, OPS[_name].form)
    _attach(f"r{_symbol}", OPS[_name].form, is_reflected=True)
    if (_in_place := OPS[_name].in_place_form) is not None:
        _attach(f"i{_symbol}", _in_place)
for _name in _COMPARISONS:
    _attach(_name, OPS[_name].form)
for _symbol, _name in _UNARY.items():
    _attach(_symbol, OPS[_name].form)
