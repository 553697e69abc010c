"""What the key in `tensor[key]` means, worked out from the tensor's shape alone."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from atenshim._core.arguments import wrap_dim
from atenshim._core.tensor import Tensor, wrap
from atenshim._primitives.allocation import cast_array
from atenshim._primitives.index_checks import MASK_DTYPES
from atenshim._primitives.python_data import read_data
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
        raise IndexError(f"too many indices: the tensor has {len(shape)} dims")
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
        array, dtype = read_data(item)
        item = wrap(cast_array(array, dtype if dtype in MASK_DTYPES else ScalarType.Long))
    if item.ndim:
        return item
    if item.dtype.is_inexact:
        raise IndexError(f"a {item.dtype} tensor cannot index: use int64 or int32 positions, or a bool mask")
    return bool(item) if item.dtype in MASK_DTYPES else int(item)


def _plain_scalar(item: Any) -> int:
    if hasattr(item, "__index__"):
        return int(operator.index(item))
    raise (TypeError if isinstance(item, str) else IndexError)(
        f"a {type(item).__name__} cannot index a tensor; valid indices are ints, slices, `...`, None, and "
        "integer or bool tensors"
    )


def _span(item: Any) -> int:
    """How many of the tensor's dims an item uses up."""
    if isinstance(item, Tensor):
        return item.ndim if item.dtype in MASK_DTYPES else 1
    return type(item) in (int, slice)


BasicIndex = tuple[int | slice | None, ...]


def checked_position(index: int, shape: tuple[int, ...], dim: int) -> int:
    index, size = operator.index(index), shape[dim]
    if not -size <= index < size:
        raise IndexError(f"dim {dim} has size {size}, so index {index} is out of bounds")
    return index % size


def narrow_key(shape: tuple[int, ...], dim: int, start: int, length: int) -> BasicIndex:
    if not shape:
        raise RuntimeError("narrow() has no dim to narrow in a 0-dim tensor")
    if isinstance(start, Tensor) and (start.ndim or not start.dtype.is_integer):
        raise RuntimeError(f"narrow(): start must be a 0-dim integral Tensor, not {start.dtype} {list(start.shape)}")
    dim, start, length = wrap_dim(dim, len(shape)), operator.index(start), operator.index(length)
    size = shape[dim]
    if length < 0:
        raise RuntimeError(f"narrow() cannot keep {length} elements")
    if not -size <= start <= size:
        raise IndexError(f"narrow(): start {start} is out of range for a dim of size {size}")
    start += size if start < 0 else 0
    if start + length > size:
        raise RuntimeError(f"start ({start}) + length ({length}) exceeds dimension size ({size}).")
    return (slice(None),) * dim + (slice(start, start + length),)


def bounded_slice(item: slice, size: int) -> slice:
    """slice(None) for all of a dim, and otherwise one of ints that lie within it."""
    if item.step == 0:
        raise ValueError("slice step cannot be zero")
    start, stop, step = item.indices(size)
    if step < 0:
        raise ValueError(f"a slice cannot have the negative step {step}; use flip() to reverse a dim")
    if step == 1 and stop - start == size:
        return slice(None)
    return slice(start, max(start, stop), min(step, size or 1))


def slice_key(shape: tuple[int, ...], dim: int, start: int | None, end: int | None, step: int) -> BasicIndex:
    dim = wrap_dim(dim, len(shape), scalar_ok=False)
    if step <= 0:
        raise RuntimeError(f"slice step must be positive, but is {step}")
    return (slice(None),) * dim + (bounded_slice(slice(start, end, step), shape[dim]),)
