"""Python's operators, each bound to the op that it spells."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from atenshim._core import registry
from atenshim._core.registry import attach_as
from atenshim._core.tensor import Tensor
from atenshim._ops.creation.construction import as_tensor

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
_DIRECT = (Tensor, float, int, complex, np.number, np.bool_)


def _foreign_operand(other: object) -> Tensor | None:
    """A NumPy or SciPy array as a Tensor, or None for what an operator must decline."""
    adopted = as_tensor(other) if isinstance(other, np.ndarray) else registry.adopt_operand(other)
    return adopted if isinstance(adopted, Tensor) else None


def _binary(name: str, reflected: bool = False) -> Callable[[Tensor, Any], Tensor]:
    def operator(self: Tensor, other: Any) -> Tensor:
        if not isinstance(other, _DIRECT) and (other := _foreign_operand(other)) is None:
            return NotImplemented  # type: ignore[no-any-return]
        call: Callable[..., Tensor] = getattr(Tensor, name)  # late, so that families may load in any order
        return call(other, self) if reflected else call(self, other)

    return operator


def _unary(name: str) -> Callable[[Tensor], Tensor]:
    def operator(self: Tensor) -> Tensor:
        result: Tensor = getattr(self, name)()
        return result

    return operator


for _symbol, _name in _ARITHMETIC.items():
    attach_as(f"__{_symbol}__", _binary(_name))
    attach_as(f"__r{_symbol}__", _binary(_name, reflected=True))
    if _name != "matmul":
        attach_as(f"__i{_symbol}__", _binary(f"{_name}_"))
for _name in _COMPARISONS:
    attach_as(f"__{_name}__", _binary(_name))
for _symbol, _name in _UNARY.items():
    attach_as(f"__{_symbol}__", _unary(_name))
