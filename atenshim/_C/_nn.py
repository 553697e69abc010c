"""What overrides of `Module.to` call to read their arguments."""

from typing import Any

from atenshim._core.tensor import Tensor
from atenshim.c10 import Device, MemoryFormat, ScalarType
from atenshim.c10.device import DeviceLike


def _parse_to(
    *args: Any,
    device: DeviceLike | None = None,
    dtype: ScalarType | None = None,
    non_blocking: bool = False,
    memory_format: MemoryFormat | None = None,
) -> tuple[Device | None, ScalarType | None, bool, MemoryFormat | None]:
    for arg in args:
        if isinstance(arg, Tensor):
            device, dtype = arg.device, arg.dtype
        elif isinstance(arg, ScalarType):
            dtype = arg
        elif isinstance(arg, bool):
            non_blocking = arg
        elif arg is not None:
            device = arg
    return None if device is None else Device(device), dtype, non_blocking, memory_format
