"""Conjugated views, which NumPy does not have."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from atenshim._core.base import TensorBase
from atenshim._core.size import trusted_size
from atenshim._core.storage import Placeholder
from atenshim._kernels.arrays import Array
from atenshim.c10 import Layout
from atenshim.c10.device import CPU
from atenshim.c10.scalar_type import FROM_NUMPY


class Mirror(Placeholder):
    """Stands for `flip(source)`, which is computed when it is read, and again once the source has been written to.

    `flip` is its own inverse: conjugation, or negation for the imaginary part of a conjugate.
    """

    layout, device, knows_strides = Layout.Strided, CPU, False

    def __init__(self, source: Array, flip: np.ufunc) -> None:
        self.source, self.flip = source, flip
        self.shape, self.dtype = trusted_size(source.shape), FROM_NUMPY[source.dtype]
        self._computed: tuple[int, Array] | None = None

    def bring_back(self, tensor: TensorBase) -> None:
        tensor._hold(self.read(tensor).copy("K"))

    def read(self, tensor: TensorBase) -> Array:
        version, computed = tensor._shared_version(), self._computed
        if computed is None or computed[0] != version.all_writes or version.escaped:
            array = _empty_with_strides_of(self.source)
            self.flip(self.source, out=array)
            array.flags.writeable = False  # `overwrite` writes to the source
            computed = self._computed = version.all_writes, array
        return computed[1]

    def viewed(self, take: Callable[..., Array | Mirror], args: Sequence[object]) -> Any:
        """The same view of this as `take(array, *args)` gives of an array."""
        part = take(self.source, *args)
        if isinstance(part, Mirror):
            return self.source.view()
        if part.dtype == self.source.dtype:
            return Mirror(part, self.flip)
        if self.flip is not np.conjugate or part.shape != self.source.shape:
            raise RuntimeError("a conjugated view cannot be viewed as another dtype; call resolve_conj() first")
        return part if part.ctypes.data == self.source.ctypes.data else Mirror(part, np.negative)


def _empty_with_strides_of(model: Array) -> Array:
    """So that every view that the one has, the other has too."""
    if not model.size or model.flags.forc:
        return np.empty_like(model)
    span = sum((size - 1) * step for size, step in zip(model.shape, model.strides, strict=True)) + model.itemsize
    return np.ndarray(model.shape, model.dtype, np.zeros(span, np.uint8), 0, model.strides)
