"""A tensor as Dask sees it.

Dask indexes and combines blocks with Python's operators, and expects NumPy's meaning. A tensor's is torch's: to it
uint8 positions are a mask, and integers divide to float32.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Sequence
from functools import partialmethod
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from atenshim._core.entry import has_sparse
from atenshim._core.tensor import Tensor
from atenshim._interop.numpy_functions import FUNCTIONS
from atenshim._interop.numpy_ufuncs import scalar_type, sparse_ufunc
from atenshim._kernels.arrays import Array
from atenshim._ops.creation.construction import as_tensor
from atenshim._primitives.densifying import dense_result
from atenshim.c10.scalar_type import FROM_NUMPY
from atenshim.utils._pytree import tree_map


def unwrapped(value: Any) -> Any:
    """With each Block, at any depth of containers, as its tensor."""
    return tree_map(lambda leaf: leaf.tensor if isinstance(leaf, Block) else leaf, value)


def _wrapped(value: Any) -> Any:
    def wrap(leaf: Any) -> Any:
        if type(leaf) is np.ndarray or isinstance(leaf, np.generic):
            return Block(as_tensor(np.asarray(leaf))) if leaf.dtype in FROM_NUMPY else leaf
        return Block(leaf) if isinstance(leaf, Tensor) else leaf

    return tree_map(wrap, value)


def _array(tensor: Tensor, purpose: str) -> Array:
    return dense_result(tensor, f"{purpose} of a Dask block")._array


def _by_numpy(function: Callable[..., Any], args: Any, options: Any) -> Any:
    args, options = tree_map(lambda x: _array(x, function.__name__) if isinstance(x, Tensor) else x, (args, options))
    return _wrapped(function(*args, **options))


def _takes(function: Callable[..., Any], args: Any, options: Any) -> bool:
    try:
        inspect.signature(function).bind(*args, **options)
    except TypeError:
        return False
    return True


def _indexed(tensor: Tensor, key: Any) -> Tensor:
    """tensor[key] by NumPy's rules, for a sparse tensor."""
    items = [np.asarray(x) if isinstance(x, list | Tensor) else x for x in (key if isinstance(key, tuple) else (key,))]
    arrays = [x for x in items if isinstance(x, np.ndarray)]
    spans = [0 if x is None or x is ... else x.ndim if getattr(x, "dtype", None) == np.bool_ else 1 for x in items]
    dim, plain = 0, []
    for item, span in zip(items, spans, strict=True):
        if isinstance(item, np.ndarray) and item.dtype != np.bool_:
            item = item.astype(np.int64)
        elif isinstance(item, int | np.integer) and arrays and tensor.ndim > 2:
            item = np.array([item])  # NumPy counts it among the arrays when it decides where their dims go
        elif isinstance(item, slice) and (item.step or 1) < 0:
            forward = range(tensor.size(dim))[::-1]
            start, stop, step = item.indices(len(forward))
            tensor, item = tensor.flip(dim), slice(forward.start - start, forward.start - stop, -step)
        plain.append(item)
        dim += tensor.ndim - sum(spans) if item is ... else span
    return tensor[tuple(plain)]


class Block(NDArrayOperatorsMixin):
    """One block of a Dask array: a tensor with NumPy's dtype, indexing, operators and functions.

    torch's functions and the tensor's other methods work on it too, and give Blocks. `tensor` is the tensor itself.
    """

    __array_priority__ = 2000  # above Tensor's: Dask joins mixed blocks as the highest does

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def __repr__(self) -> str:
        return f"Block({self.tensor!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Block, (self.tensor,)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The tensor's dtype, as NumPy names it."""
        return self.tensor.dtype.numpy

    @property
    def shape(self) -> tuple[int, ...]:
        """The tensor's sizes, as a plain tuple."""
        return tuple(self.tensor.shape)

    @property
    def size(self) -> int:
        """The number of cells, stored or not."""
        return self.tensor.numel()

    def __len__(self) -> int:
        return len(self.tensor)

    def __bool__(self) -> bool:
        return bool(self.tensor)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # a protocol that a tensor has would bring torch's rules back
            raise AttributeError(name)
        if not callable(member := getattr(self.tensor, name)):
            return _wrapped(member)
        return lambda *args, **options: self.__torch_function__(member, (), args, options)

    @classmethod
    def __torch_function__(cls, function: Any, _types: Any, args: Sequence[Any] = (), options: Any = None) -> Any:
        result = function(*unwrapped(args), **unwrapped(options or {}))
        return tree_map(lambda leaf: Block(leaf) if isinstance(leaf, Tensor) else leaf, result)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(_array(self.tensor, "an ndarray"), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        for target in options.get("out", ()):
            if isinstance(target, Block):
                target._make_dense()
        inputs, options = unwrapped((inputs, options))
        if has_sparse(inputs) and method == "__call__" and set(options) <= {"dtype"}:
            result = sparse_ufunc(ufunc, inputs, **options)
            if result is not NotImplemented:
                return Block(result)
        return _by_numpy(getattr(ufunc, method), inputs, options)

    def __array_function__(self, function: Any, _types: Collection[type], args: Any, options: Any) -> Any:
        args, options = unwrapped((args, options))
        if function in FUNCTIONS and has_sparse(args) and _takes(FUNCTIONS[function], args, options):
            return Block(FUNCTIONS[function](*args, **options))
        return _by_numpy(function, args, options)

    def __getitem__(self, key: Any) -> Any:
        if has_sparse((self.tensor,)):
            return Block(_indexed(self.tensor, unwrapped(key)))
        return _by_numpy(np.ndarray.__getitem__, (self.tensor, unwrapped(key)), {})

    def __setitem__(self, key: Any, value: Any) -> None:
        self._make_dense()
        _by_numpy(np.ndarray.__setitem__, unwrapped((self, key, value)), {})

    def _make_dense(self) -> None:
        """So that NumPy can write to it."""
        self.tensor = dense_result(self.tensor, "a Dask block that is written to")

    def astype(self, dtype: Any, casting: Any = "unsafe", copy: bool = True) -> Block:
        """The block in another of NumPy's dtypes."""
        np.empty(0, self.dtype).astype(dtype, casting=casting)  # raises where NumPy would
        return Block(self.tensor.to(scalar_type(dtype), copy=copy))

    def copy(self) -> Block:
        """A block on memory of its own."""
        return Block(self.tensor.clone())

    def reshape(self, *shape: Any) -> Any:
        """The same cells in another shape."""
        return np.reshape(self, shape[0] if len(shape) == 1 else shape)

    def _call(self, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
        return function(self, *args, **options)


# The methods that arrays and tensors both have, with other arguments or another meaning.
for _name in (
    "all",
    "any",
    "argmax",
    "argmin",
    "max",
    "mean",
    "min",
    "ravel",
    "std",
    "sum",
    "take",
    "transpose",
    "var",
):
    setattr(Block, _name, partialmethod(Block._call, getattr(np, _name)))
