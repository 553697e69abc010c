"""Ops by their dispatcher names, `ops.aten.add.Tensor`, and by their C++ names: `from atenshim import ops as at`."""

from typing import Any as _Any

from atenshim.ops import _cpp
from atenshim.ops._aten import aten as aten
from atenshim.ops._loading import load_library as load_library
from atenshim.ops._loading import loaded_libraries as loaded_libraries
from atenshim.ops._namespace import NAMESPACES as _NAMESPACES


def __getattr__(name: str) -> _Any:
    found = globals()[name] = _NAMESPACES[name] if name in _NAMESPACES else _cpp.look_up(name)
    return found
