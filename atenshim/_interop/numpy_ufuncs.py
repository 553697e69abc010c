"""NumPy's ufuncs on sparse tensors, in NumPy's dtypes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from atenshim._core.derivative import is_recorded
from atenshim._core.tensor import Tensor
from atenshim._ops.creation.construction import as_tensor
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.entries import Entries, assemble_like, entries, is_sparse
from atenshim.c10 import ScalarType
from atenshim.c10.scalar_type import FROM_NUMPY

# What `array + tensor` and its kind call, with the method for each.
OPERATORS = {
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
_METHODS = OPERATORS | {np.conjugate: "conj", np.invert: "bitwise_not", np.rint: "round", np.fabs: "abs"}
_PYTHON_NUMBERS = (int, float, complex)  # NumPy's weak types, which take the other operand's width


def scalar_type(dtype: Any) -> ScalarType:
    if (dtype := np.dtype(dtype)) not in FROM_NUMPY:
        raise TypeError(f"a tensor cannot hold NumPy's dtype {dtype}")
    return FROM_NUMPY[dtype]


def _as_operand(value: Any) -> Any:
    return value if isinstance(value, Tensor) or type(value) in _PYTHON_NUMBERS else as_tensor(np.asarray(value))


def _on_stored_values(ufunc: np.ufunc, operands: Sequence[Any], dtype: Any) -> Tensor | None:
    """NumPy's own answer for one sparse tensor among numbers. None for other operands, or if a gradient is due."""
    sparse, *others = (x for x in operands if isinstance(x, Tensor) and (x.ndim or is_sparse(x)))
    if others or ufunc.signature or is_recorded(operands):
        return None

    def apply(values: Tensor) -> Any:
        arrays = (x._array if isinstance(x, Tensor) else x for x in (values if x is sparse else x for x in operands))
        return ufunc(*arrays, dtype=dtype)

    pattern, values = entries(sparse).distinct()
    with np.errstate(all="ignore"):
        keeps_zero = not apply(values.new_zeros(1)).any()
    if not keeps_zero:
        return as_tensor(np.asarray(apply(dense_result(sparse, f"np.{ufunc.__name__}() of a sparse tensor"))))
    return assemble_like(Entries(pattern, as_tensor(apply(values))), sparse)


def sparse_ufunc(ufunc: np.ufunc, inputs: Sequence[Any], dtype: Any = None) -> Any:
    """The ufunc of operands among which is a sparse tensor. NotImplemented if we have no op for it."""
    if ufunc.nout != 1:
        return NotImplemented
    operands = list(map(_as_operand, inputs))
    if (result := _on_stored_values(ufunc, operands, dtype)) is not None:
        return result
    if (method := getattr(Tensor, _METHODS.get(ufunc, ufunc.__name__), None)) is None:
        return NotImplemented
    given = (x.dtype.numpy if isinstance(x, Tensor) else type(x) for x in operands)
    *loop, out = ufunc.resolve_dtypes((*given, None), signature=(*[None] * ufunc.nin, dtype))
    cast = (
        x.to(scalar_type(kind)) if isinstance(x, Tensor) else as_tensor(np.asarray(x, kind))
        for x, kind in zip(operands, loop, strict=True)
    )
    return method(*cast).to(scalar_type(out))
