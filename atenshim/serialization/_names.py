"""The globals of a checkpoint: torch's names for ours, and those that a `weights_only` load may use."""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import product
from operator import attrgetter
from pickle import UnpicklingError
from types import FunctionType
from typing import Any

import atenshim
from atenshim import _stored, sparse
from atenshim._core.size import Size
from atenshim._core.tensor import Tensor
from atenshim._kernels.solvers import LinAlgError
from atenshim._missing import describe_missing
from atenshim._primitives.generator import Generator
from atenshim._python.legacy import TensorType
from atenshim._tables import MapTensor, Rows, Snapshot, restore_table
from atenshim.c10 import Device, ScalarType
from atenshim.nn.parameter import Parameter
from atenshim.serialization import _tensors
from atenshim.torch_version import TorchVersion


def _taking(function: Callable[..., Any], *kinds: type | tuple[type, ...]) -> Callable[..., Any]:
    """`function` for arguments of these types only: `bytearray(10**12)` is a call that a file could ask for."""

    def call(*args: Any) -> Any:
        if len(args) > len(kinds) or not all(map(isinstance, args, kinds)):
            raise UnpicklingError(f"it calls {function.__name__} with {[type(arg).__name__ for arg in args]}")
        return function(*args)

    return call


def _encode(text: str, encoding: str) -> bytes:
    if encoding != "latin1":
        raise UnpicklingError(f"it asks for the encoding {encoding}")
    return text.encode(encoding)


def _ordered_dict(pairs: Iterable[Any] = ()) -> OrderedDict[Any, Any]:
    return OrderedDict((key, value) for key, value in pairs)  # unpacking stops at a third item, and a list would not


def _restore_table(settings: dict[str, Any], state: dict[str, Any]) -> MapTensor:
    if not all(isinstance(settings[name], ScalarType) for name in ("key_dtype", "value_dtype")):
        raise RuntimeError("it has a table without dtypes")
    for tensor in state.values():
        _tensors.require_backing(tensor)
    return restore_table(settings, state)


_TORCH_GLOBALS: dict[str, Any] = {
    "torch.Tensor": Tensor,
    "torch.Size": Size,
    "torch.device": Device,
    "torch._C.Generator": Generator,
    "torch._C._LinAlgError": LinAlgError,
    "torch.torch_version.TorchVersion": TorchVersion,
    "torch.nn.parameter.Parameter": Parameter,
    **{repr(dtype): dtype for dtype in ScalarType},
    **_tensors.GLOBALS,
}
_TORCH_NAMES = {id(value): name for name, value in _TORCH_GLOBALS.items()}
_TORCH_NAMES |= {id(getattr(atenshim, name)): f"torch.{name}" for name in ("dtype", "layout", "memory_format")}
# Their own names are ATen's, which torch lacks or gives to other functions.
_TORCH_NAMES |= {
    id(getattr(sparse, name)): f"torch.sparse.{name}" for name in ("addmm", "log_softmax", "mm", "softmax", "sum")
}
# torch pickles a function that is written in C++ by the private module and name that it has there.
_NATIVE_MODULES = {
    "torch._C._nn": ("torch.nn.functional", ""),
    **{f"torch._C._{space}": (f"torch.{space}", f"{space}_") for space in ("fft", "linalg", "sparse", "special")},
}
_NATIVE_NAMES = {"log_sigmoid": "logsigmoid"}

_CONSTRUCTORS: dict[Any, Callable[..., Any]] = {
    set: _taking(set, list),
    complex: _taking(complex, float, float),
    bytes: _taking(bytes),
    bytearray: _taking(bytearray, bytes),
    OrderedDict: _taking(_ordered_dict, list),
    Counter: _taking(Counter, dict),
    Size: _taking(Size, (tuple, list)),
    Device: _taking(Device, str, int),
    **{cls: _taking(cls, Tensor, Tensor, Tensor) for cls in (Rows, Snapshot)},
    restore_table: _taking(_restore_table, dict, dict),
    _encode: _taking(_encode, str, str),
    **{function: function for function in _tensors.GLOBALS.values() if isinstance(function, FunctionType)},
    TorchVersion: _taking(TorchVersion, str),
}
_OTHER_SAFE_GLOBALS = {f"{value.__module__}.{value.__qualname__}": value for value in _CONSTRUCTORS}
_OTHER_SAFE_GLOBALS["_codecs.encode"] = _encode
_OTHER_SAFE_GLOBALS |= {old: getattr(_stored, name) for old, name in _stored.VERSION_1_TABLE_NAMES.items()}
_added: dict[str, Any] = {}


def torch_name(value: Any) -> tuple[str, str] | None:
    """The module and name under which torch has its counterpart of a class, function or dtype of ours."""
    if (known := _TORCH_NAMES.get(id(value))) is not None:
        module, _, name = known.rpartition(".")
        return module, name
    if not callable(value) or not hasattr(value, "__qualname__"):
        return None
    (package, *path), name = str(value.__module__).split("."), value.__qualname__
    for depth in range(len(path) + 1 if package == "atenshim" else 0):
        if vars(import_module(".".join([package, *path[:depth]]))).get(name) is value:
            is_public = not any(part.startswith("_") for part in path[:depth])
            return (".".join(["torch", *path[:depth]]), name) if is_public else None
    return None


def resolve_any(module: str, name: str) -> Any:
    """Our counterpart of a global in torch, from the nearest package that has one."""
    if (known := _TORCH_GLOBALS.get(f"{module}.{name}")) is not None:
        return known
    if name == "_VariableFunctionsClass":  # pickle finds torch.relu and its kind as attributes of this
        return atenshim
    if name == "TensorBase":
        return Tensor
    if module in _NATIVE_MODULES:
        module, prefix = _NATIVE_MODULES[module]
        name = _NATIVE_NAMES.get(name) or name.lstrip("_").removeprefix(prefix)
    path = module.split(".")[1:]
    for spelling, depth in product((name, name.lstrip("_")), range(len(path), -1, -1)):  # torch may alias a private def
        with suppress(ImportError, AttributeError):
            return attrgetter(spelling)(import_module(".".join(["atenshim", *path[:depth]])))
    raise UnpicklingError(describe_missing(f"{module}.{name}"))


def resolve_safe(module: str, name: str) -> Any:
    qualified = ("builtins" if module == "__builtin__" else module) + "." + name
    for known in (_added, _TORCH_GLOBALS, _OTHER_SAFE_GLOBALS):
        if qualified in known:
            return known[qualified]
    if module.split(".")[0] == "torch":
        for value in _added.values():
            if value.__module__.startswith("atenshim") and value.__name__ == name:
                return value
    if module in ("torch", "torch.sparse") and name.endswith("Tensor"):
        with suppress(UnpicklingError):
            if isinstance(kind := resolve_any(module, name), TensorType):
                return kind
    raise UnpicklingError(f"it uses the global {qualified}, which add_safe_globals() has not allowed")


def safe_constructor(function: Any) -> Callable[..., Any]:
    if callable(function) and function in _CONSTRUCTORS:
        return _CONSTRUCTORS[function]
    if not is_added(function):
        raise UnpicklingError(f"it calls an object of type {type(function).__name__} that is not allowed")
    return function  # type: ignore[no-any-return]


def is_added(value: object) -> bool:
    return any(value is added for added in _added.values())


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Let a `weights_only` load use these classes and functions. Each may come paired with its name in the file."""
    for entry in safe_globals:
        value, name = entry if isinstance(entry, tuple) else (entry, f"{entry.__module__}.{entry.__qualname__}")
        _added[name] = value


def get_safe_globals() -> list[Any]:
    """The classes and functions that have been allowed for `load` beyond its defaults."""
    return list(_added.values())


def clear_safe_globals() -> None:
    """Withdraw everything that `add_safe_globals` allowed."""
    _added.clear()


@contextmanager
def safe_globals(safe_globals: Iterable[Any]) -> Iterator[None]:
    """Allow `load` to use these classes and functions inside a `with` block."""
    before = dict(_added)
    add_safe_globals(safe_globals)
    try:
        yield
    finally:
        _added.clear()
        _added.update(before)
