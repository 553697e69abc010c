"""The values that a traced function is given, which record what is done to them."""

from __future__ import annotations

import dis
import operator
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from atenshim.fx.node import Node, map_aggregate

if TYPE_CHECKING:
    from atenshim.fx._symbolic_trace import Tracer


class TraceError(ValueError):
    """The traced code needs a value that is known only when it runs."""


class Proxy:
    """Stands for the result of `node`."""

    def __init__(self, node: Node, tracer: Tracer) -> None:
        self.node, self.tracer = node, tracer

    @classmethod
    def __torch_function__(cls, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return record_call(func, args, kwargs or {})

    def __getattr__(self, name: str) -> Attribute:
        if name.startswith("__"):  # protocols, such as NumPy's, that a proxy does not speak
            raise AttributeError(name)
        return Attribute(self, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Proxy:
        return self.tracer.create_proxy("call_method", "__call__", (self, *args), kwargs)

    def __getitem__(self, key: Any) -> Proxy:
        return self.tracer.create_proxy("call_function", operator.getitem, (self, key), {})

    def __iter__(self) -> Iterator[Proxy]:
        """Only `a, b = proxy` can be traced, since there the caller's code tells how many items there are."""
        caller = sys._getframe(1)
        running = [step for step in dis.get_instructions(caller.f_code) if step.offset <= caller.f_lasti][-1]
        if running.opname != "UNPACK_SEQUENCE":
            raise TraceError(f"cannot trace a loop over {self}; keep the function that has it whole with fx.wrap")
        return (self[place] for place in range(running.argval))

    def __bool__(self) -> NoReturn:
        raise TraceError(f"cannot trace control flow that depends on {self}; keep its function whole with fx.wrap")

    def __len__(self) -> NoReturn:
        raise RuntimeError(f"cannot trace len() of {self}; put torch.fx.wrap('len') in the module's own scope")

    def __repr__(self) -> str:
        return f"Proxy({self.node.name})"


class Attribute(Proxy):
    """A proxy's attribute. It becomes a node only when it is used, since most are methods that are called at once."""

    def __init__(self, root: Proxy, attr: str) -> None:
        self.root, self.attr, self.tracer = root, attr, root.tracer

    @cached_property
    def node(self) -> Node:  # type: ignore[override]
        """The `getattr` node, which is recorded only once the attribute is used as a value."""
        return self.tracer.create_proxy("call_function", getattr, (self.root, self.attr), {}).node

    def __call__(self, *args: Any, **kwargs: Any) -> Proxy:
        return self.tracer.create_proxy("call_method", self.attr, (self.root, *args), kwargs)


def record_call(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A node for the call if any argument holds a proxy, and otherwise its result."""
    leaves: list[Any] = []
    map_aggregate((args, kwargs), leaves.append)
    for leaf in leaves:
        if isinstance(leaf, Proxy):
            return leaf.tracer.create_proxy("call_function", function, args, kwargs)
    return function(*args, **kwargs)


def _recording(function: Callable[..., Any], order: int) -> Callable[..., Any]:
    return lambda *operands: record_call(function, operands[::order], {})


_BINARY = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split()  # noqa: SIM905
for _name in (*_BINARY, "eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs", "invert"):
    setattr(Proxy, f"__{_name}__", _recording(getattr(operator, f"__{_name}__"), 1))
for _name in _BINARY:
    setattr(Proxy, f"__r{_name}__", _recording(getattr(operator, f"__{_name}__"), -1))
