"""Reading nested Python data as an array, with the dtype that torch infers for it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from types import SimpleNamespace
from typing import Any

import numpy as np

from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim.c10 import ScalarType, get_default_dtype, promote_types
from atenshim.c10.promotion import number_type
from atenshim.c10.scalar_type import FROM_NUMPY

_NUMBERS = {bool, int, float, complex}


def _scan(data: Any, dtypes: set[ScalarType]) -> Any:
    """`data` as NumPy can read it. The dtype of each kind of leaf goes into `dtypes`."""
    if type(data) in _NUMBERS:
        dtypes.add(number_type(data))
        return data
    if isinstance(data, Tensor):
        data = data._array.reshape(()) if data.numel() == 1 else data._array
    if isinstance(data, np.ndarray | np.generic):
        dtypes.add(FROM_NUMPY[data.dtype])
        return data
    if isinstance(data, bool | int | float | complex):
        dtypes.add(number_type(data))
        return data
    if isinstance(data, str | bytes):
        raise TypeError(f"invalid data type '{type(data).__name__}'")
    if not hasattr(data, "__getitem__") or not hasattr(data, "__len__") or isinstance(data, dict):
        raise RuntimeError(f"Could not infer dtype of {type(data).__name__}")
    if not isinstance(data, Sequence) and hasattr(data, "__array__"):
        return _scan(np.asarray(data), dtypes)
    if (kinds := set(map(type, data))) <= _NUMBERS:
        dtypes.update(number_type(kind()) for kind in kinds)
        return data
    return [_scan(item, dtypes) for item in data]


def read_data(data: Any) -> tuple[Array, ScalarType]:
    """An array that may be the caller's own, and the dtype that torch infers for it."""
    if isinstance(data, np.ndarray):
        return np.asarray(data), FROM_NUMPY[data.dtype]
    dtypes: set[ScalarType] = set()
    plain = _scan(data, dtypes)
    try:
        array = np.asarray(plain)
    except ValueError:
        raise ValueError("expected nested sequences of equal length at each dim, and at most 64 dims") from None
    dtype = reduce(promote_types, dtypes) if dtypes else get_default_dtype()
    if array.dtype.kind == "f" and dtype is ScalarType.Long and array.size and array.min() >= 0:
        array = np.asarray(plain, np.uint64)  # NumPy rounds a mix of ints below and above 2**63 to floats
    if array.dtype.kind == "O":
        array = array.astype(np.complex128 if dtype.is_complex else np.float64)
    return array, dtype


def array_in_capsule(capsule: object) -> Array:
    """The older, bare DLPack capsule has no flag for read-only memory. NumPy assumes the worst, and torch the best."""
    array = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))
    interface = dict(array.__array_interface__, data=(array.ctypes.data, False))
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))
