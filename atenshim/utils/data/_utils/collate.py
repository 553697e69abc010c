"""Turning a list of samples into a batch."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

import atenshim
from atenshim._core.tensor import Tensor


def _rebuilt(model: Any, items: Any) -> Any:
    """A dict or list of new items, as the model's type where that can be made. A plain tuple becomes a list."""
    if isinstance(model, tuple):
        return type(model)(*items) if hasattr(model, "_fields") else items
    with suppress(TypeError):
        if not isinstance(model, MutableMapping):
            return type(model)(items)
        twin = copy.copy(model)  # keeps what a subclass adds, such as a defaultdict's factory
        twin.update(items)
        return twin
    return items


def _unsupported(kind: object) -> TypeError:
    return TypeError(
        f"default_collate cannot batch a {kind}; it takes numbers, arrays and tensors, in any dicts and lists"
    )


def _collate_arrays(batch: Sequence[Any], **_options: Any) -> Tensor:
    if batch[0].dtype.kind in "OSU":
        raise _unsupported(batch[0].dtype)
    return atenshim.stack([atenshim.as_tensor(array) for array in batch])


default_collate_fn_map: dict[Any, Callable[..., Any]] = {
    Tensor: lambda batch, **_: atenshim.stack(batch),
    np.ndarray: _collate_arrays,
    (np.bool_, np.number): lambda batch, **_: atenshim.as_tensor(batch),
    float: lambda batch, **_: atenshim.tensor(batch, dtype=atenshim.float64),
    int: lambda batch, **_: atenshim.tensor(batch),
    (str, bytes): lambda batch, **_: batch,
}


def collate(batch: Sequence[Any], *, collate_fn_map: Mapping[Any, Callable[..., Any]] | None = None) -> Any:
    """Go down through dicts and sequences, and join the values of each place by the function for their type."""
    first, functions = batch[0], collate_fn_map or {}
    for kind in (type(first), *functions):
        if kind in functions and isinstance(first, kind):
            return functions[kind](batch, collate_fn_map=functions)
    if isinstance(first, Mapping):
        return _rebuilt(first, {key: collate([each[key] for each in batch], collate_fn_map=functions) for key in first})
    if not isinstance(first, Sequence):
        raise _unsupported(type(first))
    if len(sizes := set(map(len, batch))) > 1:
        raise RuntimeError(f"the samples of a batch hold lists of unequal lengths, {sorted(sizes)}")
    return _rebuilt(first, [collate(column, collate_fn_map=functions) for column in zip(*batch, strict=True)])


def default_collate(batch: Sequence[Any]) -> Any:
    """One sample's structure, with a tensor that has a new first dim for each tensor, array or number. Sparse too."""
    return collate(batch, collate_fn_map=default_collate_fn_map)


def default_convert(data: Any) -> Any:
    """One sample, with tensors for its NumPy arrays and numbers."""
    if isinstance(data, np.ndarray | np.generic) and data.dtype.kind not in "OSU":
        return atenshim.as_tensor(data)
    if isinstance(data, Mapping):
        return _rebuilt(data, {key: default_convert(value) for key, value in data.items()})
    if isinstance(data, Sequence) and not isinstance(data, str | bytes):
        return _rebuilt(data, list(map(default_convert, data)))
    return data
