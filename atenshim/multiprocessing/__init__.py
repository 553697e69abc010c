"""`torch.multiprocessing`: Python's own module. A tensor sent to another process shares its memory with it."""

from __future__ import annotations

from multiprocessing import *  # noqa: F403
from typing import TYPE_CHECKING, Any

from atenshim._missing import missing_name
from atenshim._python.sharing import share_when_sent
from atenshim.multiprocessing.spawn import ProcessContext as ProcessContext
from atenshim.multiprocessing.spawn import ProcessExitedException as ProcessExitedException
from atenshim.multiprocessing.spawn import ProcessRaisedException as ProcessRaisedException
from atenshim.multiprocessing.spawn import spawn as spawn

share_when_sent()
start_processes, SpawnContext = spawn, ProcessContext

_STRATEGIES = ("file_descriptor", "file_system")
_strategy = _STRATEGIES[0]


def get_all_sharing_strategies() -> set[str]:
    """The names that `set_sharing_strategy` takes."""
    return set(_STRATEGIES)


def get_sharing_strategy() -> str:
    """The name of the sharing strategy in force."""
    return _strategy


def set_sharing_strategy(new_strategy: str) -> None:
    """Scripts call this so as not to run out of file descriptors. Under either, many tensors share one."""
    global _strategy
    if new_strategy not in _STRATEGIES:
        raise AssertionError(f"the sharing strategy must be one of {_STRATEGIES}, not {new_strategy!r}")
    _strategy = new_strategy


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("connection", "context", "managers", "pool", "queues"):
            return getattr(__import__(f"multiprocessing.{name}"), name)
        raise missing_name("torch.multiprocessing", name)
