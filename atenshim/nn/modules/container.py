"""Lists and dictionaries whose items are members of a Module."""

from __future__ import annotations

import operator
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, Self

from atenshim._core.tensor import Tensor
from atenshim.nn.modules.module import Module
from atenshim.nn.parameter import Parameter


def _as_parameter(value: Any) -> Any:
    return Parameter(value) if isinstance(value, Tensor) and not isinstance(value, Parameter) else value


def _summaries(items: Iterable[tuple[object, object]], type_of: Callable[[Tensor], object]) -> str:
    def summary(value: object) -> str:
        if not isinstance(value, Tensor):
            return f"Object of type: {type(value).__name__}"
        return f"Parameter containing: [{type_of(value)} of size {'x'.join(map(str, value.shape))}]"

    return "\n".join(f"  ({key}): {summary(value)}" for key, value in items)


class _ModuleSequence(Module):
    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._modules.values())

    def _key(self, index: int) -> str:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there are {len(self)} modules, so index {index} is out of range")
        return list(self._modules)[index]

    def _renumber(self, modules: list[Module]) -> Self:
        self._modules.clear()
        return self.extend(modules)

    def __setitem__(self, index: int, module: Module) -> None:
        self.add_module(self._key(index), module)

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index]
        self._renumber(modules)

    def append(self, module: Module) -> Self:
        """Add a module at the end."""
        self.add_module(str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        """Add several modules at the end."""
        for module in list(modules):
            self.append(module)
        return self

    __iadd__ = extend

    def insert(self, index: int, module: Module) -> Self:
        """Add a module before position `index`."""
        modules = list(self.append(module))
        modules.insert(index, modules.pop())
        return self._renumber(modules)

    def pop(self, key: int | slice) -> Any:
        """Remove the module at a position, and return it."""
        popped = self[key]
        del self[key]
        return popped

    def __getitem__(self, index: int | slice) -> Any:
        return self._slice(index) if isinstance(index, slice) else self._modules[self._key(index)]

    def _slice(self, index: slice) -> Self:
        raise NotImplementedError


class Sequential(_ModuleSequence):
    """Calls its modules in turn. An OrderedDict gives them names."""

    def __init__(self, *args: Any) -> None:
        super().__init__()
        named = args[0].items() if len(args) == 1 and isinstance(args[0], OrderedDict) else enumerate(args)
        for name, module in named:
            self.add_module(str(name), module)

    def _slice(self, index: slice) -> Self:
        return type(self)(OrderedDict(list(self._modules.items())[index]))

    def __add__(self, other: Sequential) -> Sequential:
        return Sequential(*self, *other)

    def __mul__(self, times: int) -> Sequential:
        return Sequential(*list(self) * times)

    __rmul__ = __mul__

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input


class ModuleList(_ModuleSequence):
    """A list whose modules count as children, so that their parameters are trained and saved."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    def _slice(self, index: slice) -> Self:
        return type(self)(list(self)[index])

    def __add__(self, other: Iterable[Module]) -> ModuleList:
        return ModuleList([*self, *other])

    def _child_lines(self) -> Iterator[str]:
        start = 0
        for text, run in groupby(map(repr, self)):
            count = len(list(run))
            yield f"({start}): {text}" if count == 1 else f"({start}-{start + count - 1}): {count} x {text}"
            start += count


class ParameterList(Module):
    """Tensors become Parameters on their way in. Other objects are kept as they are."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        if values is not None:
            self.extend(values)

    def _key(self, index: int) -> str:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there are {len(self)} parameters, so index {index} is out of range")
        return str(operator.index(index) % len(self))

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, str(index)) for index in range(len(self)))

    def __getitem__(self, index: int | slice) -> Any:
        return type(self)(list(self)[index]) if isinstance(index, slice) else getattr(self, self._key(index))

    def __setitem__(self, index: int, value: Any) -> None:
        setattr(self, self._key(index), _as_parameter(value))

    def append(self, value: Any) -> Self:
        """Add a value at the end. A tensor becomes a Parameter."""
        setattr(self, str(self._size), _as_parameter(value))
        self._size += 1
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        """Add several values at the end."""
        if isinstance(values, Tensor):
            raise TypeError("extend() takes several parameters; for one Tensor, use append()")
        for value in list(values):
            self.append(value)
        return self

    __iadd__ = extend

    def extra_repr(self) -> str:
        return _summaries(enumerate(self), lambda tensor: tensor.dtype)


class _MemberMapping(Module):
    """What a dict offers, over a subclass's item methods. Not a Mapping, since modules compare by identity."""

    def _table(self) -> dict[str, Any]:
        return self._modules

    def __getitem__(self, key: str) -> Any:
        return self._table()[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.add_module(key, value)

    def __delitem__(self, key: str) -> None:
        del self._table()[key]

    def __len__(self) -> int:
        return len(self._table())

    def __iter__(self) -> Iterator[str]:
        return iter(self._table())

    def __contains__(self, key: object) -> bool:
        return key in self._table()

    def keys(self) -> Iterable[str]:
        """The names, in order."""
        return self._table().keys()

    def values(self) -> list[Any]:
        """The members, in order."""
        return [self[key] for key in self]

    def items(self) -> list[tuple[str, Any]]:
        """The pairs of name and member, in order."""
        return [(key, self[key]) for key in self]

    def pop(self, key: str) -> Any:
        """Remove the member of this name, and return it."""
        value = self[key]
        del self[key]
        return value

    def clear(self) -> None:
        """Remove every member."""
        for key in list(self):
            del self[key]

    def update(self, items: Mapping[str, Any] | Iterable[tuple[str, Any]], /) -> None:
        """Add or replace members, from a mapping or from pairs."""
        for key, value in dict(items).items():
            self[key] = value


class ModuleDict(_MemberMapping):
    """An ordered dict whose modules count as children, so that their parameters are trained and saved."""

    def __init__(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)


class ParameterDict(_MemberMapping):
    """Tensors become Parameters on their way in. Other objects are kept as they are."""

    def __init__(self, parameters: Mapping[str, Any] | Iterable[tuple[str, Any]] | None = None) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}
        if parameters is not None:
            self.update(parameters)

    def _table(self) -> dict[str, Any]:
        return self._keys

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        setattr(self, key, _as_parameter(value))
        self._keys[key] = None

    def __delitem__(self, key: str) -> None:
        del self._keys[key]
        delattr(self, key)

    def get(self, key: str, default: Any = None) -> Any:
        """The member of this name, or `default` if there is none."""
        return self[key] if key in self else default  # noqa: SIM401

    def setdefault(self, key: str, default: Any = None) -> Any:
        """The member of this name, which is first set to `default` if there is none."""
        if key not in self:
            self[key] = default
        return self[key]

    def copy(self) -> ParameterDict:
        """A new dict that holds the same parameters."""
        return ParameterDict(self.items())

    def update(self, items: Mapping[str, Any] | Iterable[tuple[str, Any]], /) -> None:
        """Like torch, this takes the items of a plain dict in the order of their keys."""
        is_plain = isinstance(items, Mapping) and not isinstance(items, OrderedDict)
        super().update(sorted(dict(items).items()) if is_plain else items)

    def extra_repr(self) -> str:
        return _summaries(self.items(), lambda tensor: tensor.type())
