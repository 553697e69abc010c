"""A pickle reader that runs no code from the file.

Limiting `Unpickler.find_class` is not enough: its opcodes would still set attributes on whatever was found, and
allocate whatever sizes the file states.
"""

from __future__ import annotations

import pickletools
from collections import Counter, OrderedDict
from collections.abc import Callable
from pickle import UnpicklingError
from typing import Any

from atenshim.serialization._names import is_added, safe_constructor

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_EMPTY: dict[str, Callable[[], Any]] = {"EMPTY_LIST": list, "EMPTY_DICT": dict, "EMPTY_SET": set}
_TUPLES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_LITERALS = {
    *("BININT", "BININT1", "BININT2", "LONG1", "LONG4", "BINFLOAT", "BYTEARRAY8"),
    *("BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8", "BINBYTES", "SHORT_BINBYTES", "BINBYTES8"),
}
_MAPPINGS = (dict, OrderedDict, Counter)
_MAX_TUPLE_DEPTH = 200


class Interpreter:
    def __init__(
        self,
        resolve: Callable[[str, str], Any],
        load_persistent: Callable[[Any], Any],
        size: int,
        encoding: str = "utf-8",
    ) -> None:
        self.encoding = encoding
        self.resolve, self.load_persistent, self.max_tuple_size = resolve, load_persistent, 16 * size + (1 << 16)

    def run(self, file: Any) -> Any:
        self.stack: list[Any] = []
        self.outer: list[list[Any]] = []  # the stacks that marks have set aside
        self.memo: dict[int, Any] = {}
        self.tuples: dict[int, tuple[int, int, object]] = {}  # by id: depth, size and the tuple itself
        for opcode, argument, _ in pickletools.genops(file):
            if opcode.name in _LITERALS:
                self.stack.append(argument)
            else:
                self.step(opcode.name, argument)
        return self.stack.pop()

    def step(self, opcode: str, argument: Any) -> None:
        match opcode:
            case "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                self.memo[len(self.memo) if argument is None else argument] = self.stack[-1]
            case "MARK":
                self.outer.append(self.stack)
                self.stack = []
            case "APPEND" | "APPENDS" | "ADDITEMS":
                items = self.pop(1 if opcode == "APPEND" else None)
                self.add_items(self.stack[-1], items)
            case "SETITEM" | "SETITEMS":
                items = self.pop(2 if opcode == "SETITEM" else None)
                self.set_items(self.stack[-1], items)
            case "BUILD":
                state = self.stack.pop()
                self.build(self.stack[-1], state)
            case "POP" | "POP_MARK":
                self.pop(1 if opcode == "POP" else None)
            case "PROTO" | "FRAME" | "STOP":
                pass
            case _:
                made = self.make(opcode, argument)  # first, since it may end a mark's stack
                self.stack.append(made)

    def make(self, opcode: str, argument: Any) -> Any:
        if opcode in _CONSTANTS:
            return _CONSTANTS[opcode]
        if opcode in _EMPTY:
            return _EMPTY[opcode]()
        if opcode in _TUPLES or opcode == "TUPLE":
            return self.tuple_of(self.pop(_TUPLES.get(opcode)))
        match opcode:
            case "BINGET" | "LONG_BINGET":
                return self.memo[argument]
            case "BINSTRING" | "SHORT_BINSTRING":  # Python 2's str, which pickletools has read as Latin-1
                data = argument.encode("latin-1")
                return data if self.encoding == "bytes" else data.decode(self.encoding)
            case "FROZENSET":
                return frozenset(self.pop(None))
            case "GLOBAL" | "STACK_GLOBAL":
                module, name = argument.split(" ") if argument else self.pop(2)
                return self.resolve(module, name)
            case "BINPERSID":
                return self.load_persistent(self.stack.pop())
            case "REDUCE":
                return self.call(*self.pop(2))
            case "NEWOBJ":
                return self.create(*self.pop(2))
        raise UnpicklingError(f"it has the pickle opcode {opcode}")

    def pop(self, count: int | None) -> list[Any]:
        """The top `count` items, or all that are above the last mark."""
        if count is None:
            items, self.stack = self.stack, self.outer.pop()
            return items
        return [self.stack.pop() for _ in range(count)][::-1]

    def tuple_of(self, items: list[Any]) -> tuple[Any, ...]:
        """Hashing a tuple recurses without a limit, and visits a shared part once for each use."""
        result, inner = tuple(items), [self.tuples[id(item)] for item in items if id(item) in self.tuples]
        depth = 1 + max((part[0] for part in inner), default=0)
        size = len(items) + sum(part[1] for part in inner)
        if depth > _MAX_TUPLE_DEPTH or size > self.max_tuple_size:
            raise UnpicklingError(f"it nests {size} items in tuples {depth} deep")
        self.tuples[id(result)] = depth, size, result
        return result

    def call(self, function: Any, args: Any) -> Any:
        if type(args) is not tuple:
            raise UnpicklingError(f"it makes a call with a {type(args).__name__} of arguments")
        return safe_constructor(function)(*args)

    def create(self, cls: Any, args: Any) -> Any:
        return cls.__new__(cls, *args) if is_added(cls) else self.call(cls, args)

    def add_items(self, target: Any, items: list[Any]) -> None:
        _require_kind(target, list, set)
        (target.update if isinstance(target, set) else target.extend)(items)

    def set_items(self, target: Any, items: list[Any]) -> None:
        _require_kind(target, *_MAPPINGS)
        for key, value in zip(items[::2], items[1::2], strict=True):
            target[key] = value

    def build(self, target: Any, state: Any) -> None:
        _require_kind(target, OrderedDict)  # a state dict has the attribute `_metadata`
        if hasattr(type(target), "__setstate__"):
            target.__setstate__(state)
            return
        attributes, slots = state if type(state) is tuple else (state, {})
        if type(target) is OrderedDict and (slots or any(hasattr(OrderedDict, name) for name in attributes.keys())):  # noqa: SIM118
            raise UnpicklingError("it replaces a method of an OrderedDict")
        if attributes:
            vars(target).update(attributes.items())
        for name, value in slots.items():
            setattr(target, name, value)


def _require_kind(target: object, *kinds: type) -> None:
    if type(target) not in kinds and not is_added(type(target)):
        raise UnpicklingError(f"it modifies an object of type {type(target).__name__}")
