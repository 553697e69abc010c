"""Repeating a layer's setting for each dim. Other libraries import these helpers too."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any


def _ntuple(n: int, name: str = "parse") -> Callable[[Any], tuple[Any, ...]]:
    def as_tuple(setting: Any) -> tuple[Any, ...]:
        return tuple(setting) if isinstance(setting, Iterable) else (setting,) * n

    as_tuple.__name__ = name
    return as_tuple


_single, _pair = _ntuple(1, "_single"), _ntuple(2, "_pair")
_triple, _quadruple = _ntuple(3, "_triple"), _ntuple(4, "_quadruple")


def _reverse_repeat_tuple(t: Iterable[int], n: int) -> tuple[int, ...]:
    return tuple(item for item in tuple(t)[::-1] for _ in range(n))


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Take a wrapper's prefix, such as "module.", off the keys of a state dict, in place."""
    for table in (state_dict, getattr(state_dict, "_metadata", {})):
        for key in list(table):
            if key.startswith(prefix) or (table is not state_dict and f"{key}." == prefix):
                table[key[len(prefix) :]] = table.pop(key)
