"""The three levels of `ops.namespace.name.overload`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any


class OpOverload:
    """One overload of an op, such as `ops.aten.add.Tensor`."""

    _schema: Any  # set for the ops that users define

    def __init__(self, packet: OpOverloadPacket, overload_name: str, call: Callable[..., Any]) -> None:
        self.overloadpacket, self._overloadname, self._call = packet, overload_name, call
        self.namespace, self.__name__ = packet._namespace, f"{packet.__name__}.{overload_name}"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def name(self) -> str:
        """The overload's full name, with its namespace."""
        return f"{self.namespace}::{self.__name__}".removesuffix(".default")

    def __deepcopy__(self, _memo: object) -> OpOverload:
        return self

    def __str__(self) -> str:
        return f"{self.namespace}.{self.__name__}"

    def __repr__(self) -> str:
        return f"<OpOverload(op='{self.overloadpacket}', overload='{self._overloadname}')>"


class OpOverloadPacket:
    """All overloads of one name. Calling it runs the one that the arguments fit."""

    declared_overloads: Sequence[str] = ()  # of an ATen op, those that torch has; `default` and `out` always work

    def __init__(self, namespace: str, name: str, call: Callable[..., Any]) -> None:
        self._namespace, self.__name__, self._call = namespace, name, call
        self._overloads: dict[str, OpOverload] = {}

    def _add(self, overload_name: str, call: Callable[..., Any]) -> OpOverload:
        return self._overloads.setdefault(overload_name, OpOverload(self, overload_name, call))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def overloads(self) -> list[str]:
        """The names of the op's overloads."""
        return list(self._overloads)

    def __getattr__(self, name: str) -> OpOverload:
        if name.startswith("__"):
            raise AttributeError(name)
        if name not in self._overloads:
            raise AttributeError(f"'{self}' has no overload name '{name}'; it has {', '.join(self._overloads)}")
        return self._overloads[name]

    def __deepcopy__(self, _memo: object) -> OpOverloadPacket:
        return self

    def __str__(self) -> str:
        return f"{self._namespace}.{self.__name__}"

    def __repr__(self) -> str:
        return f"<OpOverloadPacket(op='{self}')>"


class OpNamespace:
    """Its ops are its instance attributes."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> OpOverloadPacket:
        if name.startswith("__"):
            raise AttributeError(name)
        raise AttributeError(f"no op {self.__name__}::{name} is defined; atenshim.library defines new ones")

    def __iter__(self) -> Iterator[str]:
        return (name for name, member in vars(self).items() if isinstance(member, OpOverloadPacket))

    def __repr__(self) -> str:
        return f"<namespace ops.{self.__name__}>"


NAMESPACES: dict[str, OpNamespace] = {}  # those that users define
