"""A DataLoader's worker processes, as the main process drives them."""

from __future__ import annotations

import multiprocessing
import os
import pickle
import time
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from multiprocessing import connection
from typing import TYPE_CHECKING, Any

from atenshim.utils.data._utils.fetch import Fetcher
from atenshim.utils.data._utils.serving import Failure, Signal, serve
from atenshim.utils.data._utils.transport import receive
from atenshim.utils.data._utils.worker import WorkerInfo

if TYPE_CHECKING:
    from atenshim.utils.data.dataloader import DataLoader

_GRACE_SECONDS = 2.0


class WorkerPool:
    """Each worker has one pipe, and gets a new key whenever one of its batches is taken."""

    def __init__(self, loader: DataLoader[Any], fetcher: Fetcher, base_seed: int) -> None:
        self.timeout, self.in_order, self.is_persistent = loader.timeout, loader.in_order, loader.persistent_workers
        self.depth = loader.prefetch_factor or 2
        self.pipes: list[Any] = []
        self.processes: list[Any] = []
        self.awaited: deque[int] = deque()  # the worker of each key that is out, oldest first
        self.stop = weakref.finalize(self, _stop, os.getpid(), self.pipes, self.processes)
        asked = loader.multiprocessing_context
        context: Any = multiprocessing.get_context(asked) if asked is None or isinstance(asked, str) else asked
        for number in range(loader.num_workers):
            ours, theirs = context.Pipe()
            info = WorkerInfo(number, loader.num_workers, base_seed + number, fetcher.dataset)
            process = context.Process(target=serve, args=(theirs, fetcher, info, loader.worker_init_fn), daemon=True)
            with theirs:  # once only the worker has this end, its death closes the pipe
                process.start()
            self.pipes.append(ours)
            self.processes.append(process)

    def begin_epoch(self, keys: Iterator[Any]) -> None:
        while self.awaited:  # left from an epoch that was abandoned
            self._receive()
        self.keys, workers = keys, range(len(self.pipes))
        for worker in workers:
            self._send(worker, Signal.NEW_EPOCH)
        for worker in [*workers] * self.depth:
            self._request(worker)

    def next_batch(self) -> Any:
        while self.awaited:
            worker, reply = self._receive()
            if reply is not Signal.EXHAUSTED:
                self._request(worker)
                if isinstance(reply, Failure):
                    raise reply.exception()
                return reply
        if not self.is_persistent:
            self.stop()
        raise StopIteration

    def _request(self, worker: int) -> None:
        for key in islice(self.keys, 1):
            self._send(worker, key)
            self.awaited.append(worker)

    def _send(self, worker: int, message: object) -> None:
        with suppress(ConnectionError):  # a death is reported when its batch is due
            self.pipes[worker].send_bytes(pickle.dumps(message))  # by value, also a tensor of indices

    def _receive(self) -> tuple[int, Any]:
        candidates = [self.awaited[0]] if self.in_order else set(self.awaited)
        ready = connection.wait([self.pipes[worker] for worker in candidates], self.timeout or None)
        if not ready:
            raise RuntimeError(f"DataLoader timed out after {self.timeout} seconds")
        worker = next(worker for worker in self.awaited if self.pipes[worker] in ready)
        self.awaited.remove(worker)
        try:
            return worker, receive(self.pipes[worker])
        except (EOFError, OSError):
            self.stop()
            self.awaited.clear()
            code = self.processes[worker].exitcode
            raise RuntimeError(f"DataLoader worker {worker} exited unexpectedly with exit code {code}") from None


def _stop(owner: int, pipes: list[Any], processes: list[Any]) -> None:
    if os.getpid() != owner:  # a forked child has a copy of the pool, but the workers are not its own
        return
    for pipe in pipes:
        with pipe, suppress(OSError):
            pipe.send(Signal.STOP)
    deadline = time.monotonic() + _GRACE_SECONDS
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
        process.join()
