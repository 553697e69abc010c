"""A module's members (parameters, buffers and child modules), and the ways to walk them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar, cast

from atenshim._core.tensor import Tensor
from atenshim.nn.parameter import Buffer, Parameter

if TYPE_CHECKING:
    from atenshim.nn.modules.module import Module

Member = TypeVar("Member")
_TABLES = ("_parameters", "_buffers", "_modules")


def _dotted(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _present(named: Iterable[tuple[str, Member | None]], once: bool) -> Iterator[tuple[str, Member]]:
    seen = set()
    for name, member in named:
        if member is not None and not (once and id(member) in seen):
            seen.add(id(member))
            yield name, member


class Tree:
    """Members live in three tables under torch's names, which programs read and pickles hold.

    Helpers here and in Module's other bases have mangled names, so that a model's own methods cannot replace them.
    """

    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Module | None]
    _non_persistent_buffers_set: set[str]

    def __init__(self) -> None:
        vars(self).update({table: {} for table in _TABLES}, _non_persistent_buffers_set=set())

    def __table_of(self, name: str) -> str | None:
        own = self.__dict__
        for table in _TABLES:
            if name in own.get(table, ()):
                return table
        return None

    def __getattr__(self, name: str) -> Any:
        if (table := self.__table_of(name)) is None:
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        return self.__dict__[table][name]

    def __setattr__(self, name: str, value: Any) -> None:
        table = self.__table_of(name)
        if isinstance(value, Parameter) or table == "_parameters":
            self.__assign("_parameters", Parameter, name, value)
        elif isinstance(value, Tree) or table == "_modules":
            self.__assign("_modules", Tree, name, value)
        elif isinstance(value, Buffer):
            self.register_buffer(name, value, value.persistent)
        elif table == "_buffers":
            self.__register(table, Tensor, name, value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        if (table := self.__table_of(name)) is None:
            super().__delattr__(name)
        else:
            del self.__dict__[table][name]
            self._non_persistent_buffers_set.discard(name)

    def __dir__(self) -> list[str]:
        names = {*super().__dir__(), *self._parameters, *self._buffers, *self._modules}
        return [name for name in names if not name[0].isdigit()]

    def __assign(self, table: str, kind: type, name: str, member: object) -> None:
        """Unlike registering, assigning takes over a name that something of another kind holds."""
        if name in self.__dict__ or self.__table_of(name) not in (None, table):
            delattr(self, name)
        self.__register(table, kind, name, member)

    def __register(self, table: str, kind: type, name: str, member: object) -> None:
        noun = table.strip("_s")
        if table not in self.__dict__:
            raise AttributeError(f"cannot assign {noun} '{name}' before Module.__init__() call")
        if not isinstance(name, str):
            raise TypeError(f"{noun} name should be a string, not {type(name).__name__}")
        if not name or "." in name:
            raise KeyError(f"{noun} name can't be empty or contain '.', got '{name}'")
        if member is not None and not isinstance(member, kind):
            expected = "Module" if kind is Tree else kind.__name__
            raise TypeError(f"cannot assign '{type(member).__name__}' as {noun} '{name}' ({expected} or None expected)")
        if name not in self.__dict__[table] and hasattr(self, name):
            raise KeyError(f"attribute '{name}' already exists")
        self.__dict__[table][name] = member

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Keep a Parameter, or None, under `name`."""
        if isinstance(param, Parameter) and not param.is_leaf:
            raise ValueError(
                f"parameter '{name}' has to be a leaf, and this tensor has a history; wrap its detach() in a Parameter"
            )
        self.__register("_parameters", Parameter, name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Keep a tensor that is not trained. It is in the state dict unless `persistent` is false."""
        self.__register("_buffers", Tensor, name, tensor)
        (self._non_persistent_buffers_set.discard if persistent else self._non_persistent_buffers_set.add)(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Keep a child module under `name`."""
        self.__register("_modules", Tree, name, module)

    register_module = add_module

    def __find(self, target: str, kind: type, description: str) -> Any:
        found = self
        for name in target.split(".") if target else ():
            found = getattr(found, name)
        if not isinstance(found, kind):
            raise AttributeError(f"`{target}` is not {description}")
        return found

    def get_submodule(self, target: str) -> Module:
        """The module at a dotted path, such as "encoder.0"."""
        return cast("Module", self.__find(target, Tree, "an nn.Module"))

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Put a module at a dotted path."""
        if not target or not isinstance(module, Tree):
            raise ValueError(f"set_submodule() needs a name and a Module, not '{target}' and {type(module).__name__}")
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        if strict or hasattr(parent, name):
            parent.get_submodule(name)
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Parameter:
        """The parameter at a dotted path, such as "encoder.0.weight"."""
        return cast(Parameter, self.__find(target, Parameter, "an nn.Parameter"))

    def get_buffer(self, target: str) -> Tensor:
        """The buffer at a dotted path."""
        path, _, name = target.rpartition(".")
        if name not in (buffers := self.get_submodule(path)._buffers):
            raise AttributeError(f"`{target}` is not a buffer")
        return cast(Tensor, buffers[name])

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """Each direct child once, with its name."""
        return _present(self._modules.items(), once=True)

    def named_modules(
        self, memo: set[Tree] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all those below it, with their dotted names."""
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, cast("Module", self)
        for name, child in _present(self._modules.items(), once=False):
            yield from child.named_modules(memo, _dotted(prefix, name), remove_duplicate)

    def __named_tensors(self, table: str, prefix: str, recurse: bool, once: bool) -> Iterator[tuple[str, Any]]:
        owners = self.named_modules(prefix=prefix, remove_duplicate=once) if recurse else [(prefix, self)]
        named = ((_dotted(path, name), member) for path, owner in owners for name, member in vars(owner)[table].items())
        return _present(named, once)

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The parameters of this module and, by default, of those below it, with their dotted names."""
        return self.__named_tensors("_parameters", prefix, recurse, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """The buffers of this module and, by default, of those below it, with their dotted names."""
        return self.__named_tensors("_buffers", prefix, recurse, remove_duplicate)

    def children(self) -> Iterator[Module]:
        """Each direct child once."""
        return (child for _, child in self.named_children())

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        """This module and all those below it, once each."""
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """The parameters of this module and, by default, of those below it, as an optimizer takes them."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """The buffers of this module and, by default, of those below it."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))
