"""NumPy's functions, called on tensors.

Dense tensors are read as arrays, as torch's are. Sparse ones go to our own ops, which makes them fit to be the
blocks of a Dask array.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from atenshim._core.entry import has_sparse
from atenshim._core.registry import attach
from atenshim._core.tensor import Tensor
from atenshim._core.types import Dims
from atenshim._kernels.arrays import Array
from atenshim._ops.creation.construction import as_tensor
from atenshim._ops.linalg.einsum import einsum
from atenshim._ops.linalg.products import tensordot
from atenshim._ops.shape.joining import cat, stack
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.elementwise import result_dtype
from atenshim.c10.scalar_type import FROM_NUMPY

# What `array + tensor` and its kind call, with the method for each.
_OPERATORS = {
    np.add: "add",
    np.subtract: "sub",
    np.multiply: "mul",
    np.divide: "div",
    np.floor_divide: "floor_divide",
    np.remainder: "remainder",
    np.power: "pow",
    np.matmul: "matmul",
    np.bitwise_and: "bitwise_and",
    np.bitwise_or: "bitwise_or",
    np.bitwise_xor: "bitwise_xor",
    np.left_shift: "bitwise_left_shift",
    np.right_shift: "bitwise_right_shift",
    np.equal: "eq",
    np.not_equal: "ne",
    np.less: "lt",
    np.less_equal: "le",
    np.greater: "gt",
    np.greater_equal: "ge",
}
_METHODS = _OPERATORS | {np.conjugate: "conj", np.invert: "bitwise_not", np.rint: "round", np.fabs: "abs"}


def _as_operand(value: Any) -> Any:
    return as_tensor(value) if isinstance(value, np.ndarray | list | tuple) else value


def _as_array(value: Any) -> Any:
    return value.numpy() if isinstance(value, Tensor) else value


def _by_op(ufunc: np.ufunc, inputs: Sequence[Any], dtype: Any = None) -> Any:
    operands = list(map(_as_operand, inputs))
    if dtype is not None or ufunc is np.matmul:  # which promotes, unlike torch's
        common = result_dtype(*operands) if dtype is None else FROM_NUMPY[np.dtype(dtype)]
        operands = [as_tensor(operand, common) for operand in operands]
    method = getattr(Tensor, _METHODS.get(ufunc, ufunc.__name__), None)
    return NotImplemented if method is None else method(*operands)


@attach
def __array_wrap__(self: Tensor, array: Array, *_context: Any) -> Any:  # noqa: ARG001
    return as_tensor(array) if array.dtype in FROM_NUMPY or array.dtype.name == "bfloat16" else array


@attach
def __array_ufunc__(self: Tensor, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    if not all(isinstance(input, Tensor | np.ndarray) or not hasattr(input, "__array_ufunc__") for input in inputs):
        return NotImplemented  # a wrapper of arrays, such as Dask's, goes first
    if has_sparse(inputs):
        return (
            _by_op(ufunc, inputs, **options) if method == "__call__" and set(options) <= {"dtype"} else NotImplemented
        )
    if method == "__call__" and not options and ufunc in _OPERATORS and isinstance(inputs[0], np.ndarray | np.generic):
        return _by_op(ufunc, inputs)
    targets = options.pop("out", ())
    options = {name: _as_array(value) for name, value in options.items()}
    if targets:
        getattr(ufunc, method)(*map(_as_array, inputs), out=tuple(map(_as_array, targets)), **options)
        return targets[0] if len(targets) == 1 else targets
    result = getattr(ufunc, method)(*map(_as_array, inputs), **options)
    if isinstance(result, tuple):
        return tuple(__array_wrap__(self, np.asarray(part)) for part in result)
    return None if result is None else __array_wrap__(self, np.asarray(result))


def _reduced(name: str, a: Tensor, axis: Dims = None, dtype: Any = None, *, keepdims: bool = False) -> Tensor:
    """NumPy's reductions are dense, and so are these."""
    if isinstance(axis, tuple) and not axis:
        return a if dtype is None else a.to(FROM_NUMPY[np.dtype(dtype)])
    options = {} if dtype is None else {"dtype": FROM_NUMPY[np.dtype(dtype)]}
    dims = tuple(range(a.ndim)) if axis is None else axis
    return dense_result(getattr(a, name)(dims, keepdims, **options), name)


def _joined(join: Callable[..., Tensor], arrays: Sequence[Any], axis: int = 0) -> Tensor:
    return join([as_tensor(array) for array in arrays], axis)


# These would hand NumPy's own arguments to a method of the tensor, so a dense one needs them too.
_REDUCTIONS: dict[Any, Callable[..., Tensor]] = {
    np.sum: partial(_reduced, "sum"),
    np.mean: partial(_reduced, "mean"),
    np.any: partial(_reduced, "any"),
    np.all: partial(_reduced, "all"),
    **dict.fromkeys((np.max, np.amax), partial(_reduced, "amax")),
    **dict.fromkeys((np.min, np.amin), partial(_reduced, "amin")),
}
BY_OPS: dict[Any, Callable[..., Tensor]] = {
    np.concatenate: partial(_joined, cat),
    np.stack: partial(_joined, stack),
    np.transpose: lambda a, axes=None: a.permute(range(a.ndim)[::-1] if axes is None else axes),
    np.tensordot: lambda a, b, axes=2: tensordot(as_tensor(a), as_tensor(b), axes),
    np.einsum: lambda *args: einsum(*map(_as_operand, args)),
}
_PLAIN_ARRAY = np.empty(0)


@attach
def __array_function__(
    self: Tensor, function: Any, types: Collection[type], args: Sequence[Any], options: dict[str, Any]
) -> Any:
    if not all(issubclass(kind, Tensor | np.ndarray) for kind in types):
        return NotImplemented
    if function in _REDUCTIONS and args and args[0] is self:
        return _REDUCTIONS[function](*args, **options)
    if function in BY_OPS and (self._sparse is not None or has_sparse(args)):
        return BY_OPS[function](*args, **options)
    return _PLAIN_ARRAY.__array_function__(function, (np.ndarray,), args, options)  # as if Tensor had no say
