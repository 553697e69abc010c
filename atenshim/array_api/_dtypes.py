"""Dtypes, promotion and the description of the namespace."""

from __future__ import annotations

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

import atenshim
from atenshim import Tensor
from atenshim.c10 import Device, ScalarType
from atenshim.c10.device import CPU, DeviceLike, usable_device
from atenshim.c10.scalar_type import FROM_NUMPY

__all__ = ["DTYPES", "astype", "can_cast", "finfo", "iinfo", "isdtype", "result_type"]

_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128"
DTYPES: dict[str, ScalarType] = {name: getattr(atenshim, name) for name in _NAMES.split()}

# As NumPy's letters.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def isdtype(dtype: ScalarType, kind: ScalarType | str | tuple[ScalarType | str, ...]) -> bool:
    """Whether `dtype` is of a kind such as "integral", or of any kind in a tuple."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if not isinstance(kind, str):
        return dtype is kind
    if kind not in _KINDS:
        raise ValueError(f"kind must be a dtype or one of {list(_KINDS)}, but is {kind!r}")
    return isinstance(dtype, ScalarType) and dtype.opmath.numpy.kind in _KINDS[kind]


def _dtype_of(described: Tensor | ScalarType) -> ScalarType:
    return described.dtype if isinstance(described, Tensor) else described


def _promote(first: ScalarType, second: ScalarType) -> ScalarType:
    """torch promotes no unsigned type but uint8."""
    if not (first.is_inexact or second.is_inexact):
        if (common := FROM_NUMPY[np.promote_types(first.numpy, second.numpy)]).is_inexact:
            raise TypeError(f"no integer dtype holds both {first} and {second}")
        return common
    return atenshim.promote_types(*(dtype if dtype.is_inexact else ScalarType.Long for dtype in (first, second)))


def accumulation_type(x: Tensor, dtype: ScalarType | None) -> ScalarType | None:
    """The dtype of a sum or product. torch's default is signed for every integer."""
    return ScalarType.UInt64 if dtype is None and isdtype(x.dtype, "unsigned integer") else dtype


def result_type(*arrays_and_dtypes: Tensor | ScalarType | complex) -> ScalarType:
    """Unlike in torch, a 0-dim tensor counts as much as any other."""
    dtypes = [_dtype_of(item) for item in arrays_and_dtypes if isinstance(item, Tensor | ScalarType)]
    if not dtypes:
        raise ValueError("result_type needs at least one array or dtype")
    result = reduce(_promote, dtypes)
    for item in arrays_and_dtypes:
        if not isinstance(item, Tensor | ScalarType):
            result = atenshim.result_type(atenshim.empty(1, dtype=result), item)
    return result


def promoted(*operands: Any) -> list[Tensor]:
    """Tensors and numbers, as tensors of one dtype."""
    dtype = result_type(*operands) if any(isinstance(operand, Tensor) for operand in operands) else None
    return [atenshim.as_tensor(operand, dtype) for operand in operands]


def can_cast(from_: Tensor | ScalarType, to: ScalarType, /) -> bool:
    """Whether promotion takes `from_` to `to`."""
    try:
        return result_type(from_, to) is to
    except TypeError:
        return False


def astype(x: Tensor, dtype: ScalarType, /, *, copy: bool = True, device: DeviceLike | None = None) -> Tensor:
    """`x` in another dtype. With `copy=False`, `x` itself if it has that dtype already."""
    return x.to(dtype=dtype, device=device, copy=copy)


class FloatLimits(NamedTuple):
    """The size, precision and range of a floating-point dtype."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    tiny: float
    resolution: float
    dtype: ScalarType


class IntegerLimits(NamedTuple):
    """The size and range of an integer dtype."""

    bits: int
    max: int
    min: int
    dtype: ScalarType


def finfo(type: Tensor | ScalarType, /) -> FloatLimits:
    """The limits of a floating dtype, or of a complex one's parts. Its `dtype` is a dtype, where torch's is a name."""
    limits = atenshim.finfo(dtype := _dtype_of(type))
    return FloatLimits._make([*(getattr(limits, name) for name in FloatLimits._fields[:-1]), dtype.to_real()])


def iinfo(type: Tensor | ScalarType, /) -> IntegerLimits:
    """The limits of an integer dtype."""
    limits = atenshim.iinfo(dtype := _dtype_of(type))
    return IntegerLimits(limits.bits, limits.max, limits.min, dtype)


class Info:
    """Answers the standard's questions about this namespace."""

    def capabilities(self) -> dict[str, bool | int]:
        """Which optional parts of the standard are supported."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> Device:
        """The device on which new arrays are made."""
        return CPU

    def devices(self) -> list[Device]:
        """The devices that can hold arrays."""
        return [CPU]

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, ScalarType]:
        """The dtype that each kind of number gets when none is given."""
        usable_device(device or CPU)
        real, index = atenshim.get_default_dtype(), ScalarType.Long
        return {"real floating": real, "complex floating": real.to_complex(), "integral": index, "indexing": index}

    def dtypes(self, *, device: DeviceLike | None = None, kind: Any = None) -> dict[str, ScalarType]:
        """The standard's dtypes by name, or just those of one kind."""
        usable_device(device or CPU)
        return {name: dtype for name, dtype in DTYPES.items() if kind is None or isdtype(dtype, kind)}
