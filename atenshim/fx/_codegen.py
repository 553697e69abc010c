"""Writing a graph as a Python function."""

from __future__ import annotations

import builtins
import itertools
import keyword
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from atenshim.fx.node import Node, map_aggregate


class Names:
    """Hands out distinct identifiers."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def fresh(self, hint: str) -> str:
        stem = re.sub(r"^(?=\d)|\W+|^$", "_", hint, flags=re.ASCII)
        candidates = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(1)))
        name = next(name for name in candidates if name not in self._taken and name not in _RESERVED)
        self._taken.add(name)
        return name


_RESERVED = {*keyword.kwlist, *vars(builtins), "self", "forward"}


class PythonCode(NamedTuple):
    """A function's source, and the objects that it names."""

    src: str
    globals: dict[str, Any]


class _Text(str):
    """Source, whose `repr` is itself, so that containers of it print as source."""

    __repr__ = str.__str__


def _is_identifier(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


def _member(owner: str, path: str) -> str:
    for name in path.split("."):
        owner = f"{owner}.{name}" if _is_identifier(name) else f"getattr({owner}, {name!r})"
    return owner


class _Writer:
    def __init__(self, nodes: Sequence[Node], root: str) -> None:
        self.root, self.names = root, Names(node.name for node in nodes)
        self.constants: dict[int, tuple[str, Any]] = {}

    def constant(self, value: Any) -> _Text:
        if id(value) not in self.constants:
            self.constants[id(value)] = self.names.fresh(f"_{getattr(value, '__name__', 'constant')}"), value
        return _Text(self.constants[id(value)][0])

    def leaf(self, value: Any) -> Any:
        is_literal = type(value) in (Node, str, int, bool, type(None)) or (type(value) is float and value - value == 0)
        return value if is_literal else self.constant(value)

    def expression(self, value: Any) -> str:
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return self.call(self.constant(type(value)), value, {})
        if isinstance(value, dict):
            items = (f"{self.expression(key)}: {self.expression(item)}" for key, item in value.items())
            return f"{{{', '.join(items)}}}"
        return repr(map_aggregate(value, self.leaf))

    def call(self, callee: str, args: Iterable[Any], kwargs: dict[str, Any]) -> str:
        named = (
            f"{key}={self.expression(value)}" if _is_identifier(key) else f"**{self.expression({key: value})}"
            for key, value in kwargs.items()
        )
        return f"{callee}({', '.join((*map(self.expression, args), *named))})"

    def parameter(self, node: Node) -> str:
        if not _is_identifier(node.target.lstrip("*")):
            raise RuntimeError(f"the name of an input must be an identifier, not {node.target!r}")
        return f"{node.target}={self.expression(node.args[0])}" if node.args else node.target

    def value(self, node: Node) -> str:
        if node.op == "placeholder":
            return str(node.target).lstrip("*")
        if node.op == "call_function":
            return self.call(self.constant(node.target), node.args, node.kwargs)
        if node.op == "call_method":
            return self.call(_member(self.expression(node.args[0]), node.target), node.args[1:], node.kwargs)
        member = _member(self.root, node.target)
        return member if node.op == "get_attr" else self.call(member, node.args, node.kwargs)


def python_code(nodes: Sequence[Node], root: str) -> PythonCode:
    """Each value is deleted after its last use, so that it is freed as early as in the traced code."""
    writer, lines = _Writer(nodes, root), []
    last_user = {source: node for node in nodes for source in node.all_input_nodes}
    parameters = [root, *(writer.parameter(node) for node in nodes if node.op == "placeholder")]
    for node in nodes:
        if node.op == "output":
            lines.append(f"return {writer.expression(node.args[0])}")
        elif (value := writer.value(node)) != node.name:
            spent = ", ".join(source.name for source in node.all_input_nodes if last_user[source] is node)
            lines.append(f"{node.name} = {value}" + (f"; del {spent}" if spent else ""))
    body = "".join(f"    {line}\n" for line in lines or ["pass"])
    return PythonCode(f"def forward({', '.join(parameters)}):\n{body}", dict(writer.constants.values()))
