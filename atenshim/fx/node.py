"""One step of a traced program."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

OPS = ("placeholder", "get_attr", "call_function", "call_method", "call_module", "output")


def map_aggregate(a: Any, fn: Callable[[Any], Any]) -> Any:
    """`a` with `fn` applied to whatever lies within its tuples, lists, dicts and slices."""
    if isinstance(a, tuple):
        items = [map_aggregate(item, fn) for item in a]
        return type(a)(*items) if hasattr(a, "_fields") else tuple(items)
    if isinstance(a, list):
        return [map_aggregate(item, fn) for item in a]
    if isinstance(a, dict):
        return {key: map_aggregate(item, fn) for key, item in a.items()}
    if isinstance(a, slice):
        return slice(*map_aggregate((a.start, a.stop, a.step), fn))
    return fn(a)


def map_arg(a: Any, fn: Callable[[Node], Any]) -> Any:
    """`a` with `fn` applied to each Node in it."""
    return map_aggregate(a, lambda leaf: fn(leaf) if isinstance(leaf, Node) else leaf)


class Node:
    """An input, an attribute, a call or the output, as `op` says. A graph's nodes form a ring through `next`."""

    def __init__(self, name: str, op: str, target: Any, type: Any = None) -> None:
        self.name, self.op, self.target, self.type = name, op, target, type
        self.meta: dict[str, Any] = {}
        self.users: dict[Node, None] = {}  # an ordered set
        self.all_input_nodes: list[Node] = []
        self.prev = self.next = self
        self._args: tuple[Any, ...] = ()
        self._kwargs: dict[str, Any] = {}

    def _set_inputs(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        for source in self.all_input_nodes:
            del source.users[self]
        sources: dict[Node, Node] = {}
        self._args, self._kwargs = map_arg((args, kwargs), lambda source: sources.setdefault(source, source))
        self.all_input_nodes = list(sources)
        for source in sources:
            source.users[self] = None

    @property
    def args(self) -> tuple[Any, ...]:
        """The call's positional arguments. Assigning to them updates which nodes this one uses."""
        return self._args

    @args.setter
    def args(self, args: tuple[Any, ...]) -> None:
        self._set_inputs(args, self._kwargs)

    @property
    def kwargs(self) -> dict[str, Any]:
        """The call's keyword arguments. Assigning to them updates which nodes this one uses."""
        return self._kwargs

    @kwargs.setter
    def kwargs(self, kwargs: dict[str, Any]) -> None:
        self._set_inputs(self._args, kwargs)

    def _unlink(self) -> None:
        self.prev.next, self.next.prev = self.next, self.prev

    def prepend(self, x: Node) -> None:
        """Move `x` to just before this node."""
        if x is not self:
            x._unlink()
            x.prev, x.next = self.prev, self
            x.prev.next = self.prev = x

    def append(self, x: Node) -> None:
        """Move `x` to just after this node."""
        self.next.prepend(x)

    def replace_input_with(self, old_input: Node, new_input: Node) -> None:
        """Read `new_input` wherever this node reads `old_input`."""
        self._set_inputs(*map_arg((self._args, self._kwargs), lambda node: new_input if node is old_input else node))

    def replace_all_uses_with(self, replace_with: Node) -> list[Node]:
        """Make every user of this node read `replace_with`, and return them."""
        users = list(self.users)
        for user in users:
            user.replace_input_with(self, replace_with)
        return users

    def __getstate__(self) -> dict[str, Any]:
        """Only what points backward, so that copying a long graph does not recurse. The graph restores the rest."""
        return vars(self) | {"users": {}, "all_input_nodes": [], "prev": None, "next": None}

    def __repr__(self) -> str:
        return self.name
