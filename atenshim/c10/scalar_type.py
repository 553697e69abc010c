"""ATen's element types. `atenshim.dtype` is this enum."""

from __future__ import annotations

from enum import Enum
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from atenshim.c10.mapping import DTYPES, DTypeRow


class ScalarType(Enum):
    """The type of a tensor's elements, such as `float32` or `int64`."""

    Byte = 0
    Char = 1
    Short = 2
    Int = 3
    Long = 4
    Half = 5
    Float = 6
    Double = 7
    ComplexHalf = 8
    ComplexFloat = 9
    ComplexDouble = 10
    Bool = 11
    QInt8 = 12
    QUInt8 = 13
    QInt32 = 14
    BFloat16 = 15
    QUInt4x2 = 16
    QUInt2x4 = 17
    Bits1x8 = 18
    Bits2x4 = 19
    Bits4x2 = 20
    Bits8 = 21
    Bits16 = 22
    Float8_e5m2 = 23
    Float8_e4m3fn = 24
    Float8_e5m2fnuz = 25
    Float8_e4m3fnuz = 26
    UInt16 = 27
    UInt32 = 28
    UInt64 = 29
    UInt1 = 30
    UInt2 = 31
    UInt3 = 32
    UInt4 = 33
    UInt5 = 34
    UInt6 = 35
    UInt7 = 36
    Int1 = 37
    Int2 = 38
    Int3 = 39
    Int4 = 40
    Int5 = 41
    Int6 = 42
    Int7 = 43
    Float8_e8m0fnu = 44
    Float4_e2m1fn_x2 = 45
    Undefined = 46
    NumOptions = 47

    __hash__ = object.__hash__  # Enum's own is written in Python, and dtypes key hot dictionaries

    def __init__(self, _value: int) -> None:
        self.row = DTYPES.get(self.name, DTypeRow(self.name.lower()))
        self.is_complex = self.name.startswith("Complex")
        self.is_floating_point = self.name.startswith(("Half", "Float", "Double", "BFloat"))
        self.is_inexact = self.is_floating_point or self.is_complex
        self.is_integer = not self.is_inexact and self.name != "Bool"
        self.is_signed = not self.name.startswith(("Byte", "Bool", "UInt", "QUInt", "Bits"))
        # Promotion moves up this order: bool, integer, floating, complex.
        self.category = 3 if self.is_complex else 2 if self.is_floating_point else int(self.is_integer)

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        """The NumPy dtype that stores these elements."""
        if self.row.numpy is None:
            raise NotImplementedError(f"atenshim has no storage for dtype {self} (ScalarType.{self.name})")
        module, name = self.row.numpy.split(".")
        scalar: type[np.generic] = getattr(import_module(module), name)
        return np.dtype(scalar)

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self.numpy.itemsize

    @cached_property
    def opmath(self) -> ScalarType:
        """The type that arithmetic runs in: halves are widened to float32."""
        return ScalarType.Float if self in (ScalarType.Half, ScalarType.BFloat16) else self

    def to_real(self) -> ScalarType:
        """The dtype of a complex one's parts. A real dtype gives itself."""
        return _REAL_PARTS.get(self, self)

    def to_complex(self) -> ScalarType:
        """The complex dtype that holds this floating one."""
        if not self.is_inexact:
            raise RuntimeError(f"{self} has no complex counterpart")
        return next((whole for whole, part in _REAL_PARTS.items() if self in (whole, part)), ScalarType.ComplexFloat)

    def __repr__(self) -> str:
        return f"torch.{self.row.python_name}"

    __str__ = __repr__


_REAL_PARTS = {
    ScalarType.ComplexHalf: ScalarType.Half,
    ScalarType.ComplexFloat: ScalarType.Float,
    ScalarType.ComplexDouble: ScalarType.Double,
}


STORED = [member for member in ScalarType if member.row.numpy is not None]


class _FromNumPy(dict[np.dtype[Any], ScalarType]):
    def __missing__(self, dtype: np.dtype[Any]) -> ScalarType:
        if dtype.name == "bfloat16":  # it joins once someone has imported ml_dtypes
            return self.setdefault(dtype, ScalarType.BFloat16)
        supported = ", ".join(member.row.python_name for member in STORED)
        raise TypeError(f"NumPy's dtype {dtype} has no counterpart among the supported ones: {supported}")


FROM_NUMPY = _FromNumPy({member.numpy: member for member in STORED if member is not ScalarType.BFloat16})
