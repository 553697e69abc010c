"""A table's settings, and the checks of its arguments against them."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from atenshim._core.arguments import int_tuple
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Number
from atenshim._kernels.arrays import Array
from atenshim._kernels.hashing import fill_normal
from atenshim._ops.creation.construction import as_tensor
from atenshim._ops.creation.factories import checked_number
from atenshim._primitives.options import as_dtype
from atenshim._tables.changes import ERASED
from atenshim.c10 import ScalarType, can_cast
from atenshim.c10.limits import check_shape

_NAMED_FILLS = {"zeros": 0, "ones": 1}
_NORMAL_STD = 0.01
_PLAIN: Final = ("C_CONTIGUOUS", "WRITEABLE", "ALIGNED")  # the one kind of array that the loops are compiled for


@dataclass
class Settings:
    value_shape: tuple[int, ...]
    key_dtype: ScalarType
    value_dtype: ScalarType
    default_value: str | Number
    permit_filter_value: int
    evict_filter_value: int | None

    def __post_init__(self) -> None:
        self.value_shape = int_tuple((self.value_shape,))
        check_shape((1, *self.value_shape))
        self.key_dtype, self.value_dtype = as_dtype(self.key_dtype), as_dtype(self.value_dtype)
        if not self.key_dtype.is_integer or self.key_dtype.row.numpy is None:
            raise TypeError(f"key_dtype must be an integer type, not {self.key_dtype}")
        self.permit_filter_value = _at_least(1, "permit_filter_value", self.permit_filter_value)
        if self.evict_filter_value is not None:
            self.evict_filter_value = _at_least(0, "evict_filter_value", self.evict_filter_value)
        if not isinstance(default := self.default_value, str | Number | np.number):
            raise TypeError(f"default_value must be a name or a number, not {type(default).__name__}")
        if isinstance(default, np.number):
            self.default_value = default.item()
        if isinstance(default, str) and default not in ("normal", *_NAMED_FILLS):
            raise ValueError(f"default_value must be 'normal', 'zeros', 'ones' or a number, not '{default}'")
        if default != "normal":
            self._constant()
        elif not self.value_dtype.is_floating_point:
            raise TypeError(f"default_value='normal' needs a floating point value_dtype, not {self.value_dtype}")

    def _constant(self) -> Array:
        default = self.default_value
        return checked_number(_NAMED_FILLS[default] if isinstance(default, str) else default, self.value_dtype)

    def zero_rows(self, count: int) -> Array:
        return np.zeros((count, *self.value_shape), self.value_dtype.numpy)

    def fill_defaults(self, rows: Array, keys: Array, seed: int) -> None:
        if self.default_value == "normal":
            fill_normal(rows, keys, seed, _NORMAL_STD)
        else:
            rows[...] = self._constant()

    def read_keys(self, keys: Any) -> tuple[Array, tuple[int, ...]]:
        """The keys as flat uint64 words, and their shape."""
        if isinstance(keys, Tensor | np.ndarray):
            array = as_tensor(keys)._array
        else:  # NumPy would read a list that mixes small ints with those past int64 as floats
            array = np.array(keys, object)
            if not all(issubclass(kind, int | np.integer) for kind in set(map(type, array.flat))):
                raise TypeError("keys must be integers, or a tensor or an array of them")
        limits = np.iinfo(self.key_dtype.numpy)
        if array.size and array.dtype.kind not in "iuO":
            raise TypeError(f"keys must have an integer dtype, not {array.dtype}")
        for key in (array.min(), array.max()) if array.size and not np.can_cast(array.dtype, limits.dtype) else ():
            if not limits.min <= int(key) <= limits.max:
                raise ValueError(f"key {key} does not fit the table's key_dtype, {self.key_dtype}")
        flat = np.require(array.reshape(-1), np.int64 if limits.min else np.uint64, _PLAIN)
        return flat.view(np.uint64), array.shape

    def key_tensor(self, words: Array) -> Tensor:
        return wrap(words.astype(self.key_dtype.numpy))

    def read_rows(self, values: Any, key_shape: tuple[int, ...]) -> Array:
        """One row for each key. A single number fills them all."""
        inferred = isinstance(values, Tensor | np.ndarray) or not self.value_dtype.is_inexact
        tensor, shape = as_tensor(values, None if inferred else self.value_dtype), key_shape + self.value_shape
        if tensor.numel() and not can_cast(tensor.dtype, self.value_dtype):
            raise TypeError(f"values of {tensor.dtype} can't be cast to the table's value_dtype, {self.value_dtype}")
        if tensor.ndim and tensor._shape != shape:
            raise ValueError(f"keys of size {list(key_shape)} need values of {list(shape)}, not {list(tensor.shape)}")
        array = np.require(tensor.detach().to(self.value_dtype).expand(shape)._array, requirements=_PLAIN)
        return array.reshape(np.prod(key_shape, dtype=int), *self.value_shape)


def read_statuses(statuses: Any, key_shape: tuple[int, ...]) -> Array:
    array = as_tensor(statuses)._array
    if array.shape != key_shape:
        raise ValueError(f"keys of size {list(key_shape)} need statuses of that size, not {list(array.shape)}")
    if array.size and (array.dtype.kind not in "iu" or not 0 <= array.min() <= array.max() <= ERASED):
        raise ValueError("statuses must be the integers 0 (unchanged), 1 (modified) or 2 (erased)")
    return array.reshape(-1).astype(np.uint8)


def _at_least(lowest: int, name: str, value: int) -> int:
    if (value := operator.index(value)) < lowest:
        raise ValueError(f"{name} must be at least {lowest}, not {value}")
    return value
