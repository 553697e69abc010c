"""`torch.multiprocessing`: Python's own module. A tensor sent to another process arrives as a copy."""

from __future__ import annotations

import multiprocessing as _standard
from collections.abc import Callable
from multiprocessing import *  # noqa: F403
from multiprocessing import connection as _connection
from typing import TYPE_CHECKING, Any

from atenshim._missing import missing_name

_STRATEGIES = ("file_descriptor", "file_system")
_strategy = _STRATEGIES[0]


def get_all_sharing_strategies() -> set[str]:
    return set(_STRATEGIES)


def get_sharing_strategy() -> str:
    return _strategy


def set_sharing_strategy(new_strategy: str) -> None:
    """Scripts call this so as not to run out of file descriptors. Copies hold none, under either setting."""
    global _strategy
    if new_strategy not in _STRATEGIES:
        raise AssertionError(f"the sharing strategy must be one of {_STRATEGIES}, not {new_strategy!r}")
    _strategy = new_strategy


def spawn(fn: Callable[..., object], args: tuple[Any, ...] = (), nprocs: int = 1, *, daemon: bool = False) -> None:
    """Run `fn(rank, *args)` in `nprocs` new processes and wait. The first to fail stops the others."""
    context = _standard.get_context("spawn")
    running = {}
    try:
        for rank in range(nprocs):
            process = context.Process(target=fn, args=(rank, *args), daemon=daemon)
            process.start()
            running[process.sentinel] = rank, process
        while running:
            rank, process = running.pop(_connection.wait(running)[0])  # type: ignore[arg-type]
            process.join()
            if process.exitcode:
                raise RuntimeError(f"process {rank} terminated with exit code {process.exitcode}")
    finally:
        for _, process in running.values():
            process.terminate()
            process.join()


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("connection", "context", "managers", "pool", "queues"):
            return getattr(__import__(f"multiprocessing.{name}"), name)
        raise missing_name("torch.multiprocessing", name)
