"""What the key in `tensor[key]` means, worked out from the tensor's shape alone."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from atenshim._core.tensor import Tensor, wrap
from atenshim._ops.construction import tensor
from atenshim._ops.index_checks import MASK_DTYPES
from atenshim._ops.views import BasicIndex, bounded_slice, checked_position
from atenshim.c10 import ScalarType
from atenshim.c10.limits import MAX_DIMS, check_shape


class Key(NamedTuple):
    """`tensor[key]` is `index(basic_index(tensor, basic), advanced)`, or the view alone if `advanced` is empty.

    Unlike NumPy, torch applies the ints first, so they never count as advanced indices.
    """

    basic: BasicIndex  # ints in [0, size), None, slice(None), and slice(start, stop, step) within [0, size]
    advanced: tuple[Tensor | None, ...]  # not yet checked: see `advanced_cells`

    @property
    def keeps_all(self) -> bool:
        """Whether `basic` changes nothing."""
        return self.basic.count(_WHOLE) == len(self.basic)


_WHOLE = slice(None)


def parse_key(shape: tuple[int, ...], key: Any) -> Key:
    items = [_plain(item) for item in (key if _is_tuple_like(key) else (key,))]
    unspecified = len(shape) - sum(map(_span, items))
    if unspecified < 0:
        raise IndexError(f"too many indices for tensor of dimension {len(shape)}")
    basic: list[int | slice | None] = []
    advanced: list[Tensor | None] = []
    dim = indexed = 0
    for item in items:
        if type(item) is int:
            basic.append(checked_position(item, shape, dim))
            dim += 1
        elif type(item) is slice:
            basic.append(bounded_slice(item, shape[dim]))
            advanced.append(None)
            dim += 1
        elif item is None:
            basic.append(None)
            advanced.append(None)
        elif item is Ellipsis:
            basic += [_WHOLE] * unspecified
            advanced += [None] * unspecified
            dim, unspecified = dim + unspecified, 0
        else:
            if type(item) is bool:  # a new dim, of which the one position is taken or not
                basic.append(None)
                advanced.append(wrap(np.zeros(int(item), np.int64)))
            else:
                basic += [_WHOLE] * (span := _span(item))
                advanced.append(item)
                dim += span
            indexed = len(advanced)
    if len(basic) + unspecified > MAX_DIMS:
        check_shape([1] * (sum(type(item) is not int for item in basic) + unspecified))
    return Key(tuple(basic), tuple(advanced[:indexed]))


def _is_tuple_like(key: Any) -> bool:
    """torch reads a short list that holds more than numbers as a tuple, as NumPy once did."""
    if isinstance(key, tuple):
        return True
    return (
        isinstance(key, list)
        and len(key) < 32
        and any(item is None or item is ... or isinstance(item, Tensor | Sequence | np.ndarray | slice) for item in key)
    )


def _plain(item: Any) -> Any:
    """An int, a slice, None, Ellipsis, a bool, or a Tensor with dims."""
    if type(item) in (int, slice, bool) or item is None or item is Ellipsis:
        return item
    if not isinstance(item, Tensor):
        if isinstance(item, str | bytes) or not hasattr(item, "__getitem__") or isinstance(item, np.generic):
            return _plain_scalar(item)
        item = tensor(item)
        if item.dtype not in MASK_DTYPES:
            item = item.to(ScalarType.Long)
    if item.ndim:
        return item
    if item.dtype.is_inexact:
        raise IndexError(f"tensors used as indices must be long, int, byte or bool tensors, not {item.dtype}")
    return bool(item) if item.dtype in MASK_DTYPES else int(item)


def _plain_scalar(item: Any) -> int:
    if hasattr(item, "__index__"):
        return int(operator.index(item))
    raise (TypeError if isinstance(item, str) else IndexError)(
        "only integers, slices (`:`), ellipsis (`...`), None and long or byte Variables are valid indices "
        f"(got {type(item).__name__})"
    )


def _span(item: Any) -> int:
    """How many of the tensor's dims an item uses up."""
    if isinstance(item, Tensor):
        return item.ndim if item.dtype in MASK_DTYPES else 1
    return type(item) in (int, slice)
