"""DLPack, through NumPy's implementation."""

from __future__ import annotations

from typing import Any

import numpy as np

from atenshim._core.registry import attach, export
from atenshim._core.tensor import Tensor
from atenshim._ops.creation.construction import as_tensor, from_numpy
from atenshim._primitives.python_data import array_in_capsule
from atenshim.c10 import Layout, ScalarType
from atenshim.c10.device import DeviceLike

_CPU = (1, 0)  # DLPack's device type and index


@attach
def __dlpack__(
    self: Tensor,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A capsule on the tensor's memory, for another library's `from_dlpack`."""
    if self.requires_grad:
        raise BufferError("DLPack would lose this tensor's history; export its detach()")
    if self.layout is not Layout.Strided or self.is_meta or self.dtype is ScalarType.BFloat16:
        raise BufferError(f"Can't export a {self.layout} tensor of {self.dtype} on {self.device} through DLPack")
    return self.numpy().__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)


@attach
def __dlpack_device__(self: Tensor) -> tuple[int, int]:
    if self.is_meta:
        raise ValueError("DLPack has no device type for meta tensors")
    return _CPU


@export
def to_dlpack(tensor: Tensor) -> Any:
    """A DLPack capsule through which another library can use the tensor's memory."""
    return __dlpack__(tensor.detach())


@export
def from_dlpack(ext_tensor: Any, *, device: DeviceLike | None = None, copy: bool | None = None) -> Tensor:
    """A tensor on the memory of any CPU array that has `__dlpack__`, or of a capsule."""
    if hasattr(ext_tensor, "__dlpack__"):
        array = np.from_dlpack(ext_tensor)
    elif type(ext_tensor).__name__ == "PyCapsule":
        array = array_in_capsule(ext_tensor)
    else:
        raise RuntimeError(f"from_dlpack(): expected a capsule or an array with __dlpack__, not {type(ext_tensor)}")
    return (from_numpy if copy is False else as_tensor)(array).to(device=device, copy=bool(copy))
