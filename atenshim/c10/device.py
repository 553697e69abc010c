"""Devices. Any of torch's can be named; tensors live on `cpu` or `meta`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from enum import Enum
from typing import ClassVar, TypeAlias

CUDA_AS_CPU = "ATENSHIM_CUDA_AS_CPU"  # an environment variable, so that child processes inherit it


class DeviceType(Enum):
    """The kinds of device that can be named."""

    CPU = 0
    CUDA = 1
    HIP = 6
    XLA = 9
    XPU = 12
    MPS = 13
    Meta = 14


_TYPES = {member.name.lower() for member in DeviceType}


class Device:
    """Where a tensor's data lives. Tensors can be made on "cpu", or on "meta", which keeps only their shape."""

    __slots__ = ("index", "type")
    type: str
    index: int | None
    # What a `with` block does. `_python.default_device` sets these.
    _on_enter: ClassVar[Callable[[Device], object]]
    _on_exit: ClassVar[Callable[[], object]]

    def __init__(
        self, type: DeviceLike | None = None, index: int | None = None, *, device: DeviceLike | None = None
    ) -> None:
        if device is not None:
            if type is not None or index is not None:
                raise TypeError("device() takes either `device`, or `type` and `index`")
            type = device
        if isinstance(type, Device) and index is None:
            self.type, self.index = type.type, type.index
            return
        name = type.name.lower() if isinstance(type, DeviceType) else f"cuda:{type}" if isinstance(type, int) else type
        if not isinstance(name, str | Device):
            raise TypeError(f"device must be a string, an int or a torch.device, not {name!r}")
        spelled = str(name) if index is None else f"{name}:{index}"
        match = re.fullmatch(r"([a-z]+)(?::(\d+))?", spelled)
        if match is None or match[1] not in _TYPES:
            raise RuntimeError(f"Invalid device string: '{spelled}'. Expected one of {', '.join(sorted(_TYPES))}")
        self.type, self.index = match[1], None if match[2] is None else int(match[2])

    def is_cpu(self) -> bool:
        """Whether the type is "cpu"."""
        return self.type == "cpu"

    def is_cuda(self) -> bool:
        """Whether the type is "cuda"."""
        return self.type == "cuda"

    def is_meta(self) -> bool:
        """Whether the type is "meta"."""
        return self.type == "meta"

    def __enter__(self) -> Device:
        """Within the block, factories put their tensors here unless they are told otherwise."""
        Device._on_enter(self)
        return self

    def __exit__(self, *_exception: object) -> None:
        Device._on_exit()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and (self.type, self.index) == (other.type, other.index)

    def __hash__(self) -> int:
        return hash((self.type, self.index))

    def __reduce__(self) -> tuple[object, ...]:
        return Device, (self.type,) if self.index is None else (self.type, self.index)

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        return f"device(type='{self.type}'" + (")" if self.index is None else f", index={self.index})")


DeviceLike: TypeAlias = Device | DeviceType | str | int
CPU, META = Device("cpu"), Device("meta")


def usable_device(device: DeviceLike) -> Device:
    """CPU or META, whichever `device` names; anything else is refused."""
    kind = (device if isinstance(device, Device) else Device(device)).type
    if kind == "cpu" or (kind == "cuda" and os.environ.get(CUDA_AS_CPU) == "1"):
        return CPU
    if kind == "meta":
        return META
    if kind == "cuda":  # torch's CPU build raises this type, and scripts catch it
        raise AssertionError(
            "Torch not compiled with CUDA: atenshim runs on the CPU. For a script that hard-codes cuda, use "
            "`atenshim run --cuda-as-cpu`."
        )
    raise RuntimeError(f"device '{device}' is not available: atenshim has the devices cpu and meta")


def refuse_pinning(pin_memory: bool | None) -> None:
    if pin_memory and os.environ.get(CUDA_AS_CPU) != "1":
        raise RuntimeError("pin_memory=True needs an accelerator, and atenshim runs on the CPU")
