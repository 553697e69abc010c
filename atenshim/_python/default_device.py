"""Where factories put their tensors when they are not told: `with device(...)` and `set_default_device`."""

from __future__ import annotations

from typing import Any

from atenshim._core.overriding import TorchFunctionMode, modes_anywhere, state
from atenshim._core.registry import export
from atenshim.c10 import Device
from atenshim.c10.device import CPU, DeviceLike, usable_device

_FACTORY_NAMES = """
arange as_tensor asarray empty empty_strided eye fftfreq full linspace logspace ones rand randint randn randperm range
rfftfreq scalar_tensor sparse_bsc_tensor sparse_bsr_tensor sparse_compressed_tensor sparse_coo_tensor sparse_csc_tensor
sparse_csr_tensor tensor tril_indices triu_indices zeros
"""
_FACTORIES = frozenset(_FACTORY_NAMES.split())


class _DefaultDevice(TorchFunctionMode):
    """As a mode, it costs nothing until it is used, and never reaches the tensors that an op makes for itself."""

    def __init__(self, device: DeviceLike, is_lasting: bool = False) -> None:
        self.device, self.is_lasting = Device(device), is_lasting

    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.__name__.removeprefix("fft_")
        if name == "as_tensor" and len(args) == 3:  # the one factory that takes its device by position
            *args, kwargs["device"] = args
        if name in _FACTORIES and kwargs.get("device") is None:
            kwargs["device"] = self.device
        return func(*args, **kwargs)


Device._on_enter = lambda device: _DefaultDevice(device).__enter__()
Device._on_exit = lambda: state.modes[-1].__exit__()


@export
def get_default_device() -> Device:
    """The device of this thread's innermost `with device(...)`, or else that of `set_default_device`."""
    return next((mode.device for mode in reversed(state.modes) if isinstance(mode, _DefaultDevice)), CPU)


@export
def set_default_device(device: DeviceLike | None) -> None:
    """Set this thread's default device, outside any `with device(...)`."""
    is_cpu = device is None or usable_device(device) is CPU
    if state.modes and getattr(state.modes[0], "is_lasting", False):
        modes_anywhere.remove(state.modes.pop(0))
    if device is not None and not is_cpu:
        state.modes.insert(0, _DefaultDevice(device, is_lasting=True))
        modes_anywhere.append(state.modes[0])
