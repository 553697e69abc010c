"""Values in a form that belongs to neither library, so that one call can be made on both and compared."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

import atenshim
from atenshim._kernels.arrays import Array

_INDEX_ACCESSORS = {
    "sparse_coo": ("_indices",),
    "sparse_csr": ("crow_indices", "col_indices"),
    "sparse_bsr": ("crow_indices", "col_indices"),
    "sparse_csc": ("ccol_indices", "row_indices"),
    "sparse_bsc": ("ccol_indices", "row_indices"),
}


@dataclass(frozen=True)
class Constant:
    """A dtype, layout or memory format, by its name in the library."""

    name: str


@dataclass(frozen=True, eq=False)
class NeutralTensor:
    layout: str
    dtype: str
    shape: tuple[int, ...]
    values: Array  # bfloat16 is held as float32
    indices: tuple[Array, ...] = ()
    coalesced: bool = False
    requires_grad: bool = False
    strides: tuple[int, ...] | None = None  # of a strided tensor that is not contiguous

    def build(self, library: ModuleType) -> Any:
        values = library.from_numpy(self.values.copy()).to(getattr(library, self.dtype))
        indices = [library.from_numpy(index.copy()).clone() for index in self.indices]
        if self.layout == "sparse_coo":
            tensor = library.sparse_coo_tensor(*indices, values, self.shape, check_invariants=False)
            tensor._coalesced_(self.coalesced)
        elif indices:
            layout = getattr(library, self.layout)
            tensor = library.sparse_compressed_tensor(
                *indices, values, self.shape, layout=layout, check_invariants=False
            )
        else:
            tensor = values.clone() if self.strides is None else self._restrided(library, self.strides)
        return tensor.requires_grad_(self.requires_grad)

    def coordinates(self) -> list[tuple[int, ...]]:
        """Of each stored entry or block, in order, batch dims included."""
        if self.layout == "sparse_coo":
            return list(map(tuple, self.indices[0].T.tolist()))
        pointers, plain = self.indices
        found = []
        for batch in np.ndindex(pointers.shape[:-1]):
            compressed = np.repeat(np.arange(pointers.shape[-1] - 1), np.diff(pointers[batch]))
            pairs = zip(compressed.tolist(), plain[batch].tolist(), strict=True)
            found += [(*batch, *(pair[::-1] if self.layout.endswith("c") else pair)) for pair in pairs]
        return found

    def summary(self) -> str:
        words = [self.layout, self.dtype, str(list(self.shape))]
        if self.indices:
            words += [f"values={list(self.values.shape)}", f"{self.indices[0].dtype}-indices"]
        if self.layout == "sparse_coo":
            words.append("coalesced" if self.coalesced else "uncoalesced")
        if self.strides is not None:
            words.append(f"strides={list(self.strides)}")
        return " ".join(words + ["requires_grad"] * self.requires_grad)

    def _restrided(self, library: ModuleType, strides: tuple[int, ...]) -> Any:
        extent = 1 + sum((size - 1) * step for size, step in zip(self.shape, strides, strict=True))
        wide = getattr(atenshim, self.dtype).numpy
        memory = np.zeros(extent, wide)
        array = np.ndarray(self.shape, wide, memory, 0, [step * wide.itemsize for step in strides])
        array[...] = self.values
        if self.dtype == "bfloat16":
            return library.from_numpy(array.view(np.int16)).view(library.bfloat16)
        return library.from_numpy(array)


def is_tensor(value: object) -> bool:
    """True for a tensor of either library."""
    return any(base.__name__ == "TensorBase" for base in type(value).__mro__)


def _name(constant: object) -> str:
    return str(constant).removeprefix("torch.")


def _array(tensor: Any) -> Array:
    plain = tensor.float() if _name(tensor.dtype) == "bfloat16" else tensor
    return np.array(plain.numpy(force=True), order="C")


def _neutral_tensor(tensor: Any) -> NeutralTensor:
    layout, plain = _name(tensor.layout), tensor.detach()
    values = plain if layout == "strided" else plain._values() if layout == "sparse_coo" else plain.values()
    return NeutralTensor(
        layout,
        _name(tensor.dtype),
        tuple(tensor.shape),
        _array(values),
        tuple(_array(getattr(plain, accessor)()) for accessor in _INDEX_ACCESSORS.get(layout, ())),
        layout == "sparse_coo" and tensor.is_coalesced(),
        tensor.requires_grad,
        tuple(tensor.stride()) if layout == "strided" and not tensor.is_contiguous() else None,
    )


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map_leaves(function, item) for item in value)
    if isinstance(value, dict):
        return {key: map_leaves(function, item) for key, item in value.items()}
    return function(value)


def leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, value)
    return found


def to_neutral(value: Any) -> Any:
    """A copy of nested values with the tensors and constants of either library made neutral."""

    def convert(leaf: Any) -> Any:
        if is_tensor(leaf):
            return _neutral_tensor(leaf)
        if type(leaf).__name__ in ("dtype", "layout", "memory_format", "ScalarType", "Layout", "MemoryFormat"):
            return Constant(_name(leaf))
        return str(leaf) if type(leaf).__name__ in ("device", "Device") else leaf

    return map_leaves(convert, value)


def from_neutral(library: ModuleType, value: Any) -> Any:
    def convert(leaf: Any) -> Any:
        if isinstance(leaf, NeutralTensor):
            return leaf.build(library)
        if isinstance(leaf, np.ndarray) and leaf.flags.writeable and leaf.flags.forc:
            return leaf.copy(order="K")  # the call may write to it
        return getattr(library, leaf.name) if isinstance(leaf, Constant) else leaf

    return map_leaves(convert, value)


def describe(value: Any) -> str:
    """A line on a tensor of either library, or on any other input: for messages, and for pytest's `ids`."""
    neutral = to_neutral(value)
    if isinstance(neutral, list | tuple):
        return f"({', '.join(map(describe, neutral))})"
    if isinstance(neutral, dict):
        return "{" + ", ".join(f"{key!r}: {describe(item)}" for key, item in neutral.items()) + "}"
    if isinstance(neutral, NeutralTensor):
        return neutral.summary()
    return neutral.name if isinstance(neutral, Constant) else reprlib.repr(neutral)
