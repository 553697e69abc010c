"""`torch.cuda` on a machine without a GPU. Under `atenshim run --cuda-as-cpu` the CPU answers for every device."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from atenshim._missing import stand_in
from atenshim._python.legacy import tensor_types
from atenshim.c10 import Layout
from atenshim.c10.device import DeviceLike, usable_device
from atenshim.cuda import amp as amp

_TYPES = tensor_types(__name__, device="cuda")
ByteTensor, CharTensor, ShortTensor, IntTensor, LongTensor = _TYPES[:5]
HalfTensor, FloatTensor, DoubleTensor, BoolTensor, BFloat16Tensor = _TYPES[5:]
sparse = SimpleNamespace(**{kind.__name__: kind for kind in tensor_types(__name__, Layout.Sparse, "cuda")})


class OutOfMemoryError(RuntimeError):
    """For `except` clauses."""


def is_available() -> bool:
    """Always False, even under `--cuda-as-cpu`: there is no GPU."""
    return False


def device_count() -> int:
    """The number of GPUs, which is 0."""
    return 0


def manual_seed(seed: int) -> None:
    """There is no GPU generator to seed, and the CPU's stream stays as it is."""
    int(seed)


def get_rng_state_all() -> list[Any]:
    """An empty list, since there is no GPU generator."""
    return []


def set_rng_state_all(new_states: list[Any]) -> None:
    """States that were saved on GPUs have no generator to go to."""
    iter(new_states)


def empty_cache() -> None:
    """There is no cache to empty."""


def memory_allocated(device: DeviceLike | None = None) -> int:  # noqa: ARG001 - no device holds any
    """The bytes in use on a GPU, which is 0."""
    return 0


is_initialized = is_bf16_supported = is_available
manual_seed_all = manual_seed
max_memory_allocated = memory_reserved = max_memory_reserved = memory_allocated


def set_device(device: DeviceLike | None) -> None:
    """Refused without `--cuda-as-cpu`, except for a negative index, which means no device."""
    if not (isinstance(device, int) and device < 0):
        usable_device("cuda" if device is None else device)


def synchronize(device: DeviceLike | None = None) -> None:
    """There is no work to wait for. Refused without `--cuda-as-cpu`."""
    set_device(device)


reset_peak_memory_stats = reset_max_memory_allocated = synchronize


def current_device() -> int:
    """Index 0 under `--cuda-as-cpu`, and refused without it."""
    set_device(None)
    return 0


def get_device_name(device: DeviceLike | None = None) -> str:
    """The name "cpu" under `--cuda-as-cpu`, and refused without it."""
    set_device(device)
    return "cpu"


@contextmanager
def device(device: DeviceLike | None) -> Iterator[None]:
    """A block that selects a GPU. Anything but None or a negative index needs `--cuda-as-cpu`."""
    set_device(-1 if device is None else device)
    yield


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        return stand_in("torch.cuda", name)
