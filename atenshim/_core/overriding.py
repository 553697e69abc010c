"""`__torch_function__`: how a type, or a mode, takes over the calls that it is given to."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import FunctionType
from typing import Any, Final, Self

from atenshim._core.tensor import Tensor

DECLINED: Final = object()
# Every thread's modes. While it is empty, as it nearly always is, no call need look at its own thread's.
modes_anywhere: list[TorchFunctionMode] = []


class _State(threading.local):
    def __init__(self) -> None:
        self.modes: list[TorchFunctionMode] = []
        self.asks_types = self.asks_modes = self.dispatches = True


state = _State()


class DisableTorchFunctionSubclass:
    """Within it, no operand's `__torch_function__` is asked."""

    disables_modes = False

    def __enter__(self) -> None:
        self._before = state.asks_types, state.asks_modes
        state.asks_types, state.asks_modes = False, state.asks_modes and not self.disables_modes

    def __exit__(self, *_exception: object) -> None:
        state.asks_types, state.asks_modes = self._before


class DisableTorchFunction(DisableTorchFunctionSubclass):
    """Within it, no operand's or mode's `__torch_function__` is asked."""

    disables_modes = True


class DisableTorchDispatch:
    """Within it, ops run on their operands' own memory, whatever `__torch_dispatch__` those have."""

    def __enter__(self) -> None:
        self._before, state.dispatches = state.dispatches, False

    def __exit__(self, *_exception: object) -> None:
        state.dispatches = self._before


class TorchFunctionMode:
    """Within it, this thread's calls go to its `__torch_function__(func, types, args, kwargs)`."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a __torch_function__ to take {func} on {types}")

    def __enter__(self) -> Self:
        state.modes.append(self)
        modes_anywhere.append(self)
        return self

    def __exit__(self, *_exception: object) -> None:
        modes_anywhere.remove(state.modes.pop())


def disabled_torch_function(func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
    """As a subclass's `__torch_function__`, it makes ops treat instances as plain tensors."""
    with DisableTorchFunctionSubclass():
        return func(*args, **(kwargs or {}))


def has_torch_function_type(kind: type) -> bool:
    return (
        kind is not Tensor
        and getattr(kind, "__torch_function__", disabled_torch_function) is not disabled_torch_function
    )


def has_dispatch(kind: type) -> bool:
    return issubclass(kind, Tensor) and kind._has_dispatch


def operands_of(args: Iterable[Any], kwargs: Mapping[str, Any]) -> Iterator[Any]:
    """The arguments, with the items of lists and tuples in their place. A long list of numbers is passed over."""
    for arg in (*args, *kwargs.values()):
        if not isinstance(arg, (tuple, list)):
            yield arg
        elif not _PYTHON_DATA.issuperset(map(type, arg)):
            yield from arg


_PYTHON_DATA = frozenset((bool, int, float, complex, list, tuple))
_PLAIN = _PYTHON_DATA | {Tensor, type(None)}


def overriders(operands: Iterable[Any], overrides: Callable[[type], bool]) -> list[Any]:
    """One operand of each type that overrides: from left to right, but a subclass before its bases."""
    found: list[Any] = []
    for operand in operands:
        kind = type(operand)
        if kind not in _PLAIN and overrides(kind) and all(type(other) is not kind for other in found):
            place = next((place for place, other in enumerate(found) if issubclass(kind, type(other))), len(found))
            found.insert(place, operand)
    return found


def is_overridden(operands: Iterable[Any]) -> bool:
    if state.modes and state.asks_modes:
        return True
    return state.asks_types and any(has_torch_function_type(type(operand)) for operand in operands)


def offer(func: Any, operands: Iterable[Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """The answer of the innermost mode or else of the operands' types, or DECLINED if there is none to ask."""
    found = overriders(operands, has_torch_function_type) if state.asks_types else []
    kinds = tuple(map(type, found))
    if state.modes and state.asks_modes:
        mode = state.modes.pop()  # the mode's own calls go to the next one out
        try:
            result = mode.__torch_function__(func, kinds, tuple(args), dict(kwargs))
        finally:
            state.modes.append(mode)
        if result is not NotImplemented:
            return result
    elif not found:
        return DECLINED
    for operand in found:
        if (result := operand.__torch_function__(func, kinds, tuple(args), dict(kwargs))) is not NotImplemented:
            return result
    raise UntakenCallError(f"{getattr(func, '__name__', func)}() was declined by the __torch_function__ of {kinds}")


class UntakenCallError(TypeError):
    """Every type that was offered a call returned NotImplemented."""


def retyped(tensor: Tensor, cls: Any) -> Any:
    """A tensor that nobody else holds yet, as an instance of `cls`."""
    if not isinstance(cls, type) or not issubclass(cls, Tensor):
        raise TypeError(f"cls has to derive from Tensor, and {cls!r} does not")
    result = object.__new__(cls)
    result.__dict__.update(tensor.__dict__)
    return result


def _in_subclass(result: Any, cls: type[Tensor]) -> Any:
    if isinstance(result, Tensor):
        return result if isinstance(result, cls) else result.as_subclass(cls)
    if not isinstance(result, tuple | list) or not any(isinstance(item, Tensor | tuple | list) for item in result):
        return result
    items = [_in_subclass(item, cls) for item in result]
    return getattr(result, "_make", type(result))(items)


def nowrap_functions() -> set[Any]:
    """The getters of tensors that exist already, which must come back as they are."""
    return {vars(Tensor)[name].__get__ for name in ("grad", "_base")}


def keep_subclass(cls: type[Tensor], func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    """Run the call, and give the tensors in its result this class."""
    if not all(issubclass(cls, kind) for kind in types):
        return NotImplemented
    with DisableTorchFunctionSubclass():
        result = func(*args, **(kwargs or {}))
        return result if func in nowrap_functions() else _in_subclass(result, cls)


def _offering(func: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        result = offer(func, operands_of(args, kwargs), args, kwargs) if state.asks_types else DECLINED
        return func(*args, **kwargs) if result is DECLINED else result

    return functools.wraps(func)(call) if isinstance(func, FunctionType) else call


# The special methods that torch offers. Public names all are.
_PROTOCOLS = "array bool complex contains deepcopy float format index int len repr reversed"


def prepare_subclass(cls: type[Tensor]) -> None:
    """Make a new subclass offer the methods and properties that have no entry, which plain tensors call directly."""
    if "__torch_dispatch__" in vars(cls):
        cls._has_dispatch = True
        if "__torch_function__" not in vars(cls):
            cls.__torch_function__ = disabled_torch_function  # type: ignore[assignment,method-assign]
    if not has_torch_function_type(cls):
        return
    for name in (*(name for name in dir(Tensor) if name[0] != "_"), *(f"__{name}__" for name in _PROTOCOLS.split())):
        owner = next(base for base in cls.__mro__ if name in vars(base))
        if not issubclass(Tensor, owner):
            continue
        if isinstance(member := vars(owner)[name], property):
            setter = member.fset and _offering(member.__set__)
            setattr(cls, name, property(_offering(member.__get__), setter, member.fdel, member.__doc__))
        elif isinstance(member, FunctionType) and not hasattr(member, "__wrapped__"):
            setattr(cls, name, _offering(member))
