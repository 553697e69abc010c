"""Generators, their seeds and their saved states."""

from __future__ import annotations

import operator
import os
from typing import Any, Self, SupportsInt

import numpy as np

from atenshim._core.registry import EXPORTED, export
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.stream import KEY_WORDS, Stream
from atenshim.c10 import Layout, ScalarType
from atenshim.c10.device import CPU, DeviceLike, usable_device

# The bytes of torch's CPU state, so that each library resumes from the other's checkpoint.
_STATE = np.dtype(
    {
        "names": ["seed", "left", "seeded", "next", "key", "spare_normal", "has_spare_normal"],
        "formats": ["u8", "i4", "i4", "u8", ("u8", KEY_WORDS), "f8", "i4"],
        "offsets": [0, 8, 12, 16, 24, 5024, 5040],
        "itemsize": 5056,
    }
)


@export
class Generator:
    """A random stream, which threads may share. After the same seed it gives torch's numbers."""

    device = CPU

    def __init__(self, device: DeviceLike = "cpu") -> None:
        if not usable_device(device).is_cpu():
            raise RuntimeError(f"a Generator lives on the cpu, not on {device}")
        self._stream = Stream(67280421310721)  # torch's seed for a new Generator

    def manual_seed(self, seed: int) -> Self:
        """Restart the stream from `seed`, and return the generator."""
        if not -(2**63) <= (seed := operator.index(seed)) < 2**64:
            raise ValueError(f"Overflow when unpacking long: the seed {seed} does not fit in 64 bits")
        with self._stream.lock:
            self._stream.restart(seed % 2**64)
        return self

    def seed(self) -> int:
        """Restart from a seed that the operating system picks, and return it."""
        self.manual_seed(fresh := int.from_bytes(os.urandom(8)))
        return fresh

    def initial_seed(self) -> int:
        """The seed that the stream last started from."""
        return self._stream.seed

    def get_state(self) -> Tensor:
        """The stream's position as a byte tensor, for `set_state`."""
        data, stream = np.zeros(_STATE.itemsize, np.uint8), self._stream
        with stream.lock:
            (key, used), seed, spare = stream.tell(), stream.seed, stream.spare_normal
        is_fresh = used == KEY_WORDS and key[0] == seed % 2**32
        data.view(_STATE)[0] = (
            seed,
            KEY_WORDS + 1 - used,
            1,
            0 if is_fresh else used,
            key,
            spare or 0,
            spare is not None,
        )
        return wrap(data)

    def set_state(self, new_state: Tensor) -> Self:
        """Go back to a position that `get_state` gave."""
        if not isinstance(new_state, Tensor) or (new_state.dtype, new_state.layout) != (
            ScalarType.Byte,
            Layout.Strided,
        ):
            raise TypeError("a generator's state is a uint8 tensor, such as get_state() gives")
        if new_state.numel() != _STATE.itemsize:
            raise RuntimeError(f"Expected an RNG state of size {_STATE.itemsize}, but got size {new_state.numel()}")
        state, stream = new_state._array.flatten().view(_STATE)[0], self._stream
        if not state["seeded"] or not 0 < state["left"] <= KEY_WORDS or state["next"] > KEY_WORDS:
            raise RuntimeError("Invalid mt19937 state")
        with stream.lock:
            stream.restart(int(state["seed"]))
            stream.seek(state["key"].astype(np.uint32), KEY_WORDS + 1 - int(state["left"]))
            stream.spare_normal = float(state["spare_normal"]) if state["has_spare_normal"] else None
        return self

    def clone_state(self) -> Generator:
        """A separate generator that will give the same numbers from here on."""
        return Generator().set_state(self.get_state())

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (self.device,), (self.initial_seed(), None, self.get_state())

    def __setstate__(self, state: tuple[int, None, Tensor] | bytes) -> None:
        """torch's seed, GPU offset and state, of which the last says it all. Version 0.1 stored that alone."""
        self.set_state(wrap(np.frombuffer(state, np.uint8)) if isinstance(state, bytes) else state[2])


default_generator = EXPORTED["default_generator"] = Generator()
default_generator.seed()
if hasattr(os, "register_at_fork"):  # a child must not inherit the lock from a thread that it lacks
    _lock = default_generator._stream.lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def stream_of(generator: Generator | None) -> Stream:
    """The stream that a `generator=` argument stands for."""
    if generator is None:
        return default_generator._stream
    if not isinstance(generator, Generator):
        raise TypeError(f"argument 'generator' must be torch.Generator, not {type(generator).__name__}")
    return generator._stream


@export
def manual_seed(seed: SupportsInt) -> Generator:
    """Seed the default generator. Python's and NumPy's are left alone."""
    return default_generator.manual_seed(int(seed))


@export
def seed() -> int:
    """Restart the default generator from a seed that the operating system picks, and return it."""
    return default_generator.seed()


@export
def initial_seed() -> int:
    """The seed that the default generator last started from."""
    return default_generator.initial_seed()


@export
def get_rng_state() -> Tensor:
    """The default generator's position as a byte tensor, for `set_rng_state`."""
    return default_generator.get_state()


@export
def set_rng_state(new_state: Tensor) -> None:
    """Put the default generator back at a position that `get_rng_state` gave."""
    default_generator.set_state(new_state)
