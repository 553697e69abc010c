"""The keyword arguments that all factories share. Each is honoured or refused here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple, TypedDict

import numpy as np

from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._primitives.meta import described, meta_tensor
from atenshim.c10 import Device, Layout, ScalarType, get_default_dtype
from atenshim.c10.device import CPU, META, DeviceLike, refuse_pinning, usable_device
from atenshim.c10.layout import STRIDED
from atenshim.c10.limits import MAX_ELEMENTS, check_shape

_PYTHON_TYPES: dict[Any, ScalarType] = {
    bool: ScalarType.Bool,
    int: ScalarType.Long,
    float: ScalarType.Double,
    complex: ScalarType.ComplexDouble,
}


class Options(TypedDict, total=False):
    dtype: ScalarType | None
    layout: Layout | None
    device: DeviceLike | None
    requires_grad: bool
    pin_memory: bool | None


_NAMES = Options.__optional_keys__


def as_dtype(dtype: object) -> ScalarType:
    """A `dtype=` argument, which may also be one of Python's number types."""
    if isinstance(dtype, ScalarType):
        return dtype
    if isinstance(dtype, type) and dtype in _PYTHON_TYPES:
        return _PYTHON_TYPES[dtype]
    raise TypeError(f"dtype= takes a dtype such as torch.float32, not {dtype!r}")


class Request(NamedTuple):
    """Options with their defaults filled in."""

    dtype: ScalarType
    layout: Layout
    device: Device
    requires_grad: bool

    def strided(self, shape: Sequence[int], make: Callable[[tuple[int, ...], np.dtype[Any]], Array]) -> Tensor:
        """The tensor on `make(shape, dtype)`, which is not called for the meta device."""
        if self.layout is not STRIDED:
            raise NotImplementedError(f"this factory makes strided tensors only, not {self.layout}")
        check_shape(shape)
        if self.device is META:
            return self.finish(meta_tensor(shape, self.dtype))
        try:
            tensor = wrap(make(tuple(shape), self.dtype.numpy))
        except (MemoryError, ValueError) as error:
            size = prod(filter(None, shape)) * self.dtype.itemsize
            if isinstance(error, ValueError) and size <= MAX_ELEMENTS:
                raise
            raise RuntimeError(f"can't allocate memory: {size} bytes for size {list(shape)}") from None
        return tensor.requires_grad_() if self.requires_grad else tensor

    def finish(self, tensor: Tensor) -> Tensor:
        """Put a new tensor on the device, and set requires_grad."""
        if self.device is META and not tensor.is_meta:
            tensor = described(tensor, tensor.dtype)
        return tensor.requires_grad_() if self.requires_grad else tensor


def resolve(options: Options, default: ScalarType | Tensor | None = None) -> Request:
    """`default` is the dtype to fall back on, or a tensor whose dtype, layout and device are."""
    if isinstance(default, Tensor):
        dtype, layout, device = default.dtype, default.layout, default.device
    else:
        dtype, layout, device = default or get_default_dtype(), STRIDED, CPU
    if not options:
        return tuple.__new__(Request, (dtype, layout, device, False))  # in half the time of the constructor
    if not _NAMES.issuperset(options):
        raise TypeError(f"there is no option '{min(options.keys() - _NAMES)}'")
    if "pin_memory" in options:
        refuse_pinning(options["pin_memory"])
    if (asked_dtype := options.get("dtype")) is not None:
        dtype = as_dtype(asked_dtype)
    if (asked_layout := options.get("layout")) is not None:
        if not isinstance(asked_layout, Layout):
            raise TypeError(f"argument 'layout' must be torch.layout, not {asked_layout!r}")
        layout = asked_layout.require_storage()
    if (asked_device := options.get("device")) is not None:
        device = usable_device(asked_device)
    return tuple.__new__(Request, (dtype, layout, device, options.get("requires_grad", False)))
