"""The limits of each dtype."""

from __future__ import annotations

from importlib import import_module

import numpy as np

from atenshim._core.registry import export
from atenshim._kernels.arrays import float_limits
from atenshim._primitives.options import as_dtype
from atenshim.c10 import ScalarType, get_default_dtype


class _Limits:
    bits: int
    dtype: str
    _shown: tuple[str, ...]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Limits) and self.dtype == other.dtype

    def __hash__(self) -> int:
        return hash(self.dtype)

    def __repr__(self) -> str:
        numbers = "".join(f"{name}={getattr(self, name):g}, " for name in self._shown)
        return f"{type(self).__name__}({numbers}dtype={self.dtype})"


@export
class finfo(_Limits):
    """The limits of a floating dtype, or of a complex one's parts."""

    _shown = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")

    def __init__(self, type: ScalarType | None = None) -> None:
        dtype = get_default_dtype() if type is None else as_dtype(type).to_real()
        if not dtype.is_floating_point:
            raise TypeError(f"finfo() describes floating dtypes; for {dtype} use iinfo()")
        if dtype.row.numpy is None:  # a float8 has no storage here, but still has limits
            limits = import_module("ml_dtypes").finfo(dtype.row.python_name)
        else:
            limits = float_limits(dtype.numpy)
        self.bits, self.dtype = limits.bits, dtype.row.python_name
        self.min, self.max, self.eps = float(limits.min), float(limits.max), float(limits.eps)
        self.tiny = self.smallest_normal = float(limits.smallest_normal)
        self.resolution = 10.0 ** -int(limits.precision)


@export
class iinfo(_Limits):
    """The limits of an integer dtype."""

    _shown = ("min", "max")

    def __init__(self, type: ScalarType) -> None:
        dtype = as_dtype(type)
        if not dtype.is_integer:
            raise TypeError(f"iinfo() describes integer dtypes, and {dtype} is not one")
        limits = np.iinfo(dtype.numpy)
        self.bits, self.dtype, self.min, self.max = limits.bits, dtype.row.python_name, limits.min, limits.max
