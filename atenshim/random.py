"""Seeding, saving and restoring the default generator."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from atenshim._missing import missing_name
from atenshim._primitives.generator import (
    Generator,
    default_generator,
    get_rng_state,
    initial_seed,
    manual_seed,
    seed,
    set_rng_state,
)

__all__ = [
    "Generator",
    "default_generator",
    "fork_rng",
    "get_rng_state",
    "initial_seed",
    "manual_seed",
    "seed",
    "set_rng_state",
]


@contextmanager
def fork_rng(
    devices: Iterable[object] | None = None, enabled: bool = True, device_type: str | None = None
) -> Iterator[None]:
    """On leaving, put the default generator back where it was. `devices` lists accelerators, so it must be empty."""
    if enabled and device_type != "cpu" and (accelerators := list(devices or ())):
        raise RuntimeError(f"fork_rng(): there is only the cpu's generator, but devices is {accelerators}")
    state = get_rng_state()
    try:
        yield
    finally:
        if enabled:
            set_rng_state(state)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise missing_name("torch.random", name)
