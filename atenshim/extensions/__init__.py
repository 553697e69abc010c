"""The compiled extensions of graph programs, with no compiler.

`scatter`, `sparse`, `cluster` and `pyg` have the interfaces of torch_scatter, torch_sparse, torch_cluster and pyg_lib,
and go by those names under `atenshim run`.
"""

from importlib import import_module as _import_module
from typing import Any as _Any

__all__ = ["cluster", "pyg", "scatter", "sparse"]


def __getattr__(name: str) -> _Any:
    if name not in __all__:
        raise AttributeError(f"atenshim has no extension {name!r}; it has {', '.join(__all__)}")
    return _import_module(f"{__name__}.{name}")
