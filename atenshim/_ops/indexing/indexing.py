"""`tensor[key]`, assignment to it, and iteration."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from atenshim._core.entry import overridable
from atenshim._core.registry import aten, attach, op
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import ignoring_float_errors
from atenshim._ops.creation.factories import checked_number
from atenshim._ops.shape.views import basic_index, select_first
from atenshim._primitives.cells import Update, take_cells, updating
from atenshim._primitives.checks import require_dtype
from atenshim._primitives.index_checks import MASK_DTYPES, advanced_cells
from atenshim._primitives.index_keys import parse_key


@aten(overloads="Tensor")
def index(input: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    """`input[indices]`, for a sequence of index tensors in which None keeps a whole dim."""
    return take_cells("index", input, advanced_cells(input._shape, indices))


def fitted(values: Tensor, shape: tuple[int, ...]) -> Tensor:
    """`values` without surplus leading ones, checked to broadcast to the `shape` that they are assigned to."""
    own = values._shape
    if own == shape or not own:
        return values
    surplus = max(len(own) - len(shape), 0)
    padded = (1,) * surplus + shape
    if any(size not in (1, wanted) for size, wanted in zip(reversed(own), reversed(padded), strict=False)):
        raise RuntimeError(
            f"values of size {list(own)} do not broadcast to the cells that they are assigned to, of size {list(shape)}"
        )
    return values.reshape(own[surplus:]) if surplus else values


@updating(op(inplace=True))
def index_put(input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False) -> Update:
    """A copy with `values` assigned at `indices`, or added there with `accumulate`."""
    cells = advanced_cells(input._shape, indices)
    given = [index for index in indices if index is not None]
    by_mask = len(given) == 1 and given[0].dtype in MASK_DTYPES
    if by_mask and not accumulate and isinstance(values, Tensor) and values.numel() == 1:
        values = values.to(input.dtype)  # this is masked_fill, which takes a value of any dtype
    require_dtype("index_put", input, values)
    return Update(input, cells, fitted(values, cells.picked_shape), "sum" if accumulate else None)


@attach
@overridable
def __getitem__(self: Tensor, key: Any) -> Tensor:
    if type(key) is int and self._sparse is None and not self._has_dispatch:
        return select_first(self, key)
    if isinstance(key, Tensor) and key.ndim:
        return index(self, (key,))
    parsed = parse_key(self._shape, key)
    if not parsed.advanced:
        return basic_index(self, parsed.basic)
    return index(self if parsed.keeps_all else basic_index(self, parsed.basic), parsed.advanced)


@aten
def _assign(input: Tensor, key: Any, value: Tensor) -> Tensor:
    """`input[key] = value`, in place."""
    parsed = parse_key(input._shape, key)
    target = input if parsed.advanced and parsed.keeps_all else basic_index(input, parsed.basic)
    if parsed.advanced:
        target.index_put_(parsed.advanced, value)
    else:
        target.copy_(fitted(value, target._shape))
    return input


@attach
@overridable
def __setitem__(self: Tensor, key: Any, value: Tensor | complex) -> None:
    if not isinstance(value, Tensor):
        if not isinstance(value, int | float | complex | np.number | np.bool_):
            raise TypeError(f"can't assign a {type(value).__name__} to a {self.dtype} tensor; use torch.as_tensor()")
        value = wrap(ignoring_float_errors().run(checked_number, value, self.dtype))
    _assign(self, key, value)


@attach
def __delitem__(self: Tensor, key: Any) -> None:
    raise TypeError(f"{key!r} cannot be deleted from a tensor, whose size {list(self.shape)} is fixed")


@attach
def __iter__(self: Tensor) -> Iterator[Tensor]:
    if not self.ndim:
        raise TypeError("iteration over a 0-d tensor")
    if self.requires_grad and self._sparse is None:  # one node for all rows
        return iter(self.unbind(0))
    return map(self.__getitem__, range(len(self)))


@attach
def __reversed__(self: Tensor) -> Tensor:
    return self.flip(0) if self.ndim else self


@attach
def __contains__(self: Tensor, element: Any) -> bool:
    if not isinstance(element, Tensor | int | float | complex | np.number | np.bool_):
        raise RuntimeError(f"`in` looks for a number or a Tensor, not a {type(element).__name__}")
    return bool(self.eq(element.item() if isinstance(element, np.generic) else element).any())
