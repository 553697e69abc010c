"""The one thread pool. Work is split into ranges that do not depend on each other, so any split gives the same bits."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from queue import SimpleQueue
from typing import Any

import numpy as np
import threadpoolctl

from atenshim._kernels.arrays import Array, ignoring_float_errors
from atenshim._kernels.tuning import GRAIN, INTERRUPT_EVERY


def _default_threads() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Job:
    """Ranges that the caller and any idle workers claim one at a time."""

    def __init__(self, task: Callable[..., object], bounds: Sequence[int], args: tuple[Any, ...]) -> None:
        self.ranges = list(pairwise(bounds))[::-1]
        self.call: tuple[Callable[..., object], tuple[Any, ...]] | None = (task, args)
        # Each is held while its worker may be running a range. They are reentrant because, from Python 3.14, Ctrl-C
        # can land between taking a lock and entering its block, and the caller then waits again.
        self.helpers: list[threading.RLock] = []
        self.errors: list[BaseException] = []

    def work(self) -> None:
        call = self.call
        while call is not None:
            try:
                start, stop = self.ranges.pop()
            except IndexError:
                return
            call[0](start, stop, *call[1])

    def help(self) -> None:
        with (busy := threading.RLock()):
            self.helpers.append(busy)
            try:
                self.work()
            except BaseException as error:
                self.errors.append(error)

    def wait(self) -> None:
        """Once no range is left to claim. The caller keeps no count, so Ctrl-C at any point leaves this true."""
        for busy in self.helpers:
            with busy:
                pass


class _Pool:
    def __init__(self) -> None:
        self.threads = _default_threads()
        self.forget_workers()

    def forget_workers(self) -> None:
        self.jobs: SimpleQueue[_Job] = SimpleQueue()
        self.workers = 0

    def offer(self, job: _Job, helpers: int) -> None:
        # Where no thread can start, as at exit or under a process limit, the caller does the work.
        # There is no lock for Ctrl-C to leave held: callers that race here start a spare worker at worst.
        with suppress(RuntimeError):
            while self.workers < helpers:
                threading.Thread(
                    target=ignoring_float_errors().run, args=(self.serve,), name="atenshim", daemon=True
                ).start()
                self.workers += 1
        for _ in range(min(helpers, self.workers)):
            self.jobs.put(job)

    def serve(self) -> None:
        while True:
            self.jobs.get().help()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.forget_workers)  # a child inherits no threads


class _PoolController(threadpoolctl.LibController):  # type: ignore[misc]
    """Lets threadpoolctl limit the pool, under the API by which it limits torch's threads."""

    user_api, internal_api = "openmp", "atenshim"
    filename_prefixes = ("_multiarray_umath",)  # it finds a pool by a loaded library, and NumPy's is always there

    def get_num_threads(self) -> int:
        return _pool.threads

    def set_num_threads(self, num_threads: int) -> None:
        _pool.threads = max(num_threads, 1)

    def get_version(self) -> None:
        return None


threadpoolctl.register(_PoolController)


def get_num_threads() -> int:
    """How many threads one op may use."""
    return _pool.threads


def set_num_threads(threads: int) -> None:
    """Set the threads of atenshim's own loops and of BLAS."""
    if not isinstance(threads, int | np.integer) or not 1 <= threads < 2**31:
        raise RuntimeError(f"set_num_threads expects a positive integer that fits in 32 bits, not {threads!r}")
    threadpoolctl.threadpool_limits(threads := int(threads))
    _pool.threads = threads
    os.environ["OPENBLAS_NUM_THREADS"] = str(threads)  # for SciPy's own BLAS, which may load later


def run_ranges(task: Callable[..., object], bounds: Sequence[int], *args: Any) -> None:
    """Call `task(start, stop, *args)` between each two bounds, on the pool and the calling thread.

    The caller never waits for a range that nobody has started, so calls may nest and a busy pool costs nothing.
    """
    if len(bounds) == 2:
        task(bounds[0], bounds[1], *args)
        return
    job = _Job(task, bounds, args)
    try:
        if (helpers := min(_pool.threads, len(bounds) - 1) - 1) > 0:
            _pool.offer(job, helpers)
        job.work()
        job.wait()
    except BaseException:  # on an error or Ctrl-C too, no worker may still be writing when this returns
        job.ranges.clear()
        job.wait()
        raise
    finally:
        job.call = None
    if job.errors:
        raise job.errors.pop()


def _parts(work: int, grain: int) -> int:
    """A few ranges per thread even out the load; more of them in a very long call let Ctrl-C in."""
    return max(1, min(work // grain, 4 * _pool.threads if _pool.threads > 1 else 1), work // INTERRUPT_EVERY)


def split_evenly(count: int, cost: int = 1, grain: int = GRAIN) -> list[int]:
    """Bounds over `count` items that cost `cost` each, with at least `grain` of work in a range."""
    if count * cost < 2 * grain:
        return [0, count]
    parts = min(_parts(count * cost, grain), max(count, 1))
    return [count * part // parts for part in range(parts + 1)]


def split_by_entries(pointers: Array, cost: int = 1, grain: int = GRAIN) -> list[int]:
    """Bounds over the rows of a CSR structure, with about as many entries in each range."""
    shares = split_evenly(int(pointers[-1]), cost, grain)[1:-1]
    return [0, *(shares and pointers.searchsorted(np.array(shares, pointers.dtype)).tolist()), len(pointers) - 1]
