"""Running one function in several processes."""

from __future__ import annotations

import multiprocessing
import sys
import traceback
from collections.abc import Callable
from multiprocessing import connection
from typing import Any

_GRACE_SECONDS = 30


class ProcessException(RuntimeError):
    """Process number `error_index` failed."""

    def __init__(self, msg: str, error_index: int = -1, pid: int | None = None) -> None:
        super().__init__(msg)
        self.msg, self.error_index, self.pid = msg, error_index, pid


class ProcessRaisedException(ProcessException):
    """Its function raised. The message holds the traceback."""


class ProcessExitedException(ProcessException):
    """It exited with `exit_code`, or was killed by the signal of that number, negated."""

    exit_code: int


def _run_rank(fn: Callable[..., object], rank: int, args: tuple[Any, ...], errors: connection.Connection) -> None:
    try:
        fn(rank, *args)
    except Exception:
        errors.send(traceback.format_exc()[-2000:])  # short enough for any pipe to hold until it is read
        sys.exit(1)


class ProcessContext:
    """The processes that `spawn` started."""

    def __init__(self) -> None:
        self.processes: list[Any] = []
        self._errors: list[Any] = []  # both ends of a pipe for each
        self._running: dict[int, int] = {}  # ranks, by their sentinels

    def _start(self, context: Any, fn: Callable[..., object], args: tuple[Any, ...], daemon: bool) -> None:
        rank, pipe = len(self.processes), context.Pipe(duplex=False)
        process = context.Process(target=_run_rank, args=(fn, rank, args, pipe[1]), daemon=daemon)
        process.start()
        self.processes.append(process)
        self._errors.append(pipe)
        self._running[process.sentinel] = rank

    def _stop(self) -> None:
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            process.join(_GRACE_SECONDS)
            process.kill()

    def pids(self) -> list[int]:
        """The processes' ids."""
        return [process.pid for process in self.processes]

    def join(self, timeout: float | None = None) -> bool:
        """Wait for some process to end, and tell whether all have. A failure stops the others, and is raised."""
        for sentinel in connection.wait(self._running, timeout) if self._running else ():
            rank = self._running.pop(sentinel)  # type: ignore[arg-type]
            process, errors = self.processes[rank], self._errors[rank][0]
            process.join()
            if process.exitcode:
                self._stop()
                if errors.poll():
                    raise ProcessRaisedException(f"process {rank} raised:\n{errors.recv()}", rank, process.pid)
                message = f"process {rank} terminated with exit code {process.exitcode}"
                exited = ProcessExitedException(message, rank, process.pid)
                exited.exit_code = process.exitcode
                raise exited
        return not self._running


def spawn(
    fn: Callable[..., object],
    args: tuple[Any, ...] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Run `fn(rank, *args)` in `nprocs` new processes and wait, or without `join` return them."""
    started = ProcessContext()
    try:
        for _ in range(nprocs):
            started._start(multiprocessing.get_context(start_method), fn, args, daemon)
        while join and not started.join():
            pass
    except BaseException:
        started._stop()
        raise
    return None if join else started
