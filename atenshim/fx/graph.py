"""A traced program, as a list of nodes that can be edited."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from atenshim.fx._codegen import Names, PythonCode, python_code
from atenshim.fx.node import OPS, Node


class Graph:
    """New nodes go at its end, unless `inserting_before` or `inserting_after` has said otherwise."""

    def __init__(self, tracer_cls: type | None = None) -> None:  # noqa: ARG002 - torch needs it to unpickle
        self._root = Node("", "root", "")
        self._names = Names()
        self._insert: Callable[[Node], None] = self._root.prepend

    def _walk(self) -> Iterator[Node]:
        node = self._root
        while (node := node.next) is not self._root:
            yield node

    @property
    def nodes(self) -> list[Node]:
        """In the order in which they run."""
        return list(self._walk())

    def create_node(
        self,
        op: str,
        target: Any,
        args: tuple[Any, ...] | None = None,
        kwargs: dict[str, Any] | None = None,
        name: str | None = None,
        type_expr: Any = None,
    ) -> Node:
        """Add a node. Its name is made a distinct identifier."""
        if op not in OPS:
            raise AssertionError(f"op must be one of {OPS}, not {op!r}")
        hint = name or (target if isinstance(target, str) else getattr(target, "__name__", "call").strip("_"))
        node = Node(self._names.fresh(hint), op, target, type_expr)
        node._set_inputs(args or (), kwargs or {})
        self._insert(node)
        return node

    def placeholder(self, name: str, type_expr: Any = None) -> Node:
        """Add an input."""
        return self.create_node("placeholder", name, type_expr=type_expr)

    def get_attr(self, qualified_name: str, type_expr: Any = None) -> Node:
        """Add a read of the module's attribute."""
        return self.create_node("get_attr", qualified_name, type_expr=type_expr)

    def call_function(self, the_function: Callable[..., Any], args: Any = None, kwargs: Any = None) -> Node:
        """Add a call of a function."""
        return self.create_node("call_function", the_function, args, kwargs)

    def call_method(self, method_name: str, args: Any = None, kwargs: Any = None) -> Node:
        """Add a call of a method of the first argument."""
        return self.create_node("call_method", method_name, args, kwargs)

    def call_module(self, module_name: str, args: Any = None, kwargs: Any = None) -> Node:
        """Add a call of a submodule."""
        return self.create_node("call_module", module_name, args, kwargs)

    def output(self, result: Any, type_expr: Any = None) -> Node:
        """Add the return statement."""
        return self.create_node("output", "output", (result,), type_expr=type_expr)

    def _inserting(self, insert: Callable[[Node], None]) -> AbstractContextManager[Any]:
        restoring = ExitStack()
        restoring.callback(setattr, self, "_insert", self._insert)
        self._insert = insert
        return restoring

    def inserting_before(self, n: Node | None = None) -> AbstractContextManager[Any]:
        """Put new nodes before `n`, or first: from now on, or within a `with` block."""
        return self._inserting(self._root.append if n is None else n.prepend)

    def inserting_after(self, n: Node | None = None) -> AbstractContextManager[Any]:
        """Put new nodes after `n`, or last: from now on, or within a `with` block."""
        return self._inserting(self._root.prepend if n is None else n.append)

    def erase_node(self, to_erase: Node) -> None:
        """Remove a node that nothing uses."""
        if to_erase.users:
            raise RuntimeError(f"cannot erase node {to_erase}, which {list(to_erase.users)} still use")
        to_erase._unlink()
        to_erase._set_inputs((), {})

    def lint(self) -> None:
        """Raise unless every node comes after those that it reads."""
        seen = set()
        for node in self._walk():
            if early := [source for source in node.all_input_nodes if source not in seen]:
                raise RuntimeError(f"node {node} reads {early}, which this graph has not yet computed")
            seen.add(node)

    def python_code(self, root_module: str) -> PythonCode:
        """The source of a function `forward`, whose first parameter is named `root_module`."""
        return python_code(self.nodes, root_module)

    def print_tabular(self) -> None:
        """Print one line for each node."""
        print(self)

    def __str__(self) -> str:
        return "\n".join(f"{n.op:14} {n.name} = {n.target} {n.args} {n.kwargs}" for n in self._walk())

    def __getstate__(self) -> tuple[list[Node], Names]:
        return self.nodes, self._names

    def __setstate__(self, state: tuple[list[Node], Names]) -> None:
        Graph.__init__(self)
        nodes, self._names = state
        for node in nodes:
            node.prev = node.next = node
            node._set_inputs(node.args, node.kwargs)
            self._insert(node)
