"""NumPy's functions, called on tensors. Dense tensors are read as arrays, as torch's are. Sparse ones stay sparse."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from atenshim._core.entry import has_sparse
from atenshim._core.registry import attach
from atenshim._core.tensor import Tensor
from atenshim._interop.numpy_functions import FUNCTIONS, REDUCTIONS
from atenshim._interop.numpy_ufuncs import OPERATORS, sparse_ufunc
from atenshim._kernels.arrays import Array
from atenshim._ops.creation.construction import as_tensor
from atenshim._primitives.elementwise import result_dtype
from atenshim.c10.scalar_type import FROM_NUMPY

_PLAIN_ARRAY = np.empty(0)


def _as_array(value: Any) -> Any:
    return value.numpy() if isinstance(value, Tensor) else value


def _reflected(ufunc: np.ufunc, left: Array | np.generic, right: Tensor) -> Any:
    """`array + tensor` and its kind, which torch answers as the tensor's operator, in its own dtypes."""
    first: Any = as_tensor(left) if isinstance(left, np.ndarray) else left
    if ufunc is np.matmul:  # which promotes, unlike torch's
        common = result_dtype(first, right)
        return as_tensor(first, common) @ right.to(common)
    return getattr(Tensor, OPERATORS[ufunc])(first, right)


@attach
def __array_wrap__(self: Tensor, array: Array, *_context: Any) -> Any:  # noqa: ARG001
    return as_tensor(array) if array.dtype in FROM_NUMPY or array.dtype.name == "bfloat16" else array


@attach
def __array_ufunc__(self: Tensor, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    if not all(isinstance(input, Tensor | np.ndarray) or not hasattr(input, "__array_ufunc__") for input in inputs):
        return NotImplemented  # a wrapper of arrays, such as Dask's, goes first
    is_plain_call = method == "__call__" and set(options) <= {"dtype"}
    if is_plain_call and not options and ufunc in OPERATORS and isinstance(inputs[0], np.ndarray | np.generic):
        return _reflected(ufunc, *inputs)
    if has_sparse(inputs):
        return sparse_ufunc(ufunc, inputs, **options) if is_plain_call else NotImplemented
    targets = options.pop("out", ())
    options = {name: _as_array(value) for name, value in options.items()}
    if targets:
        getattr(ufunc, method)(*map(_as_array, inputs), out=tuple(map(_as_array, targets)), **options)
        return targets[0] if len(targets) == 1 else targets
    result = getattr(ufunc, method)(*map(_as_array, inputs), **options)
    if isinstance(result, tuple):
        return tuple(__array_wrap__(self, np.asarray(part)) for part in result)
    return None if result is None else __array_wrap__(self, np.asarray(result))


@attach
def __array_function__(
    self: Tensor, function: Any, types: Collection[type], args: Sequence[Any], options: dict[str, Any]
) -> Any:
    if not all(issubclass(kind, Tensor | np.ndarray) for kind in types):
        return NotImplemented
    if function in REDUCTIONS and args and args[0] is self:
        return REDUCTIONS[function](*args, **options)
    if function in FUNCTIONS and (self._sparse is not None or has_sparse(args)):
        return FUNCTIONS[function](*args, **options)
    return _PLAIN_ARRAY.__array_function__(function, (np.ndarray,), args, options)  # as if Tensor had no say
