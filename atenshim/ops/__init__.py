"""Ops by their dispatcher names, `ops.aten.add.Tensor`, and by their C++ names: `from atenshim import ops as at`."""

from typing import Any as _Any

from atenshim.ops import _cpp
from atenshim.ops._aten import aten as aten
from atenshim.ops._namespace import NAMESPACES as _NAMESPACES


def load_library(path: object) -> None:
    """Always refuses."""
    raise OSError(
        f"cannot load {path}: a compiled extension links against libtorch, which atenshim does not have. Port its "
        "kernels to Python and register them with atenshim.library; docs/porting.md shows how."
    )


def __getattr__(name: str) -> _Any:
    found = globals()[name] = _NAMESPACES[name] if name in _NAMESPACES else _cpp.look_up(name)
    return found
