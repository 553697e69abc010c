"""The private names that pickles hold. They are part of a file format: none may be removed or change its meaning."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from atenshim import _ops
from atenshim._core.registry import ATTACHED, EXPORTED, OPS
from atenshim._kernels.solvers import LinAlgError
from atenshim._primitives.meta import meta_tensor
from atenshim._primitives.picks import ValuesIndices
from atenshim._python.pickling import from_array, from_components, restore_tensor
from atenshim._python.subclasses import make_wrapper_subclass

# What new pickles call. Everything else in them goes by a public name.
for _function in (restore_tensor, from_array, from_components, meta_tensor, make_wrapper_subclass):
    _function.__module__ = __name__


def __getattr__(name: str) -> Any:
    if name not in ("Rows", "Snapshot", "restore_table"):
        raise AttributeError(name)
    return getattr(import_module("atenshim._tables"), name)


# Version 1 named functions and classes by the module of a flat `atenshim._ops` that defined them.
_VERSION_1 = {
    "_restore": restore_tensor,
    "_from_array": from_array,
    "from_components": from_components,
    "meta_tensor": meta_tensor,
    "LinAlgError": LinAlgError,
    "ValuesIndices": ValuesIndices,
}


# And a checkpoint that holds tables named these, which a `weights_only` load must allow.
VERSION_1_TABLE_NAMES = {
    "atenshim._tables.changes.Rows": "Rows",
    "atenshim._tables.changes.Snapshot": "Snapshot",
    "atenshim._tables.map_tensor.restore_table": "restore_table",
}


def _version_1_name(name: str) -> Any:
    for names in (_VERSION_1, EXPORTED):
        if name in names:
            return names[name]
    if name in OPS or name in ATTACHED:
        return OPS[name].call if name in OPS else ATTACHED[name]
    raise AttributeError(name)


class _Version1Modules:
    """Stands in for the modules under `atenshim._ops` that exist no more. It is the last finder that Python asks."""

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        is_old = name.startswith("atenshim._ops.") and (name.count(".") == 2 or ".interop." in name)
        return ModuleSpec(name, self, is_package=True) if is_old else None  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _version_1_name


sys.meta_path.append(_Version1Modules())
vars(_ops.indexing)["__getattr__"] = _version_1_name  # a module then, and a package now
