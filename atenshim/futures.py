"""`torch.futures`: results that may not be there yet."""

from __future__ import annotations

import concurrent.futures
import threading
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

__all__ = ["Future", "collect_all", "wait_all"]

T = TypeVar("T")
S = TypeVar("S")


class Future(Generic[T]):
    """A result, or an exception, that one thread sets and others wait for."""

    def __init__(self) -> None:
        self._outcome: concurrent.futures.Future[T] = concurrent.futures.Future()

    def done(self) -> bool:
        """Whether it has its result or exception."""
        return self._outcome.done()

    def wait(self) -> T:
        """Block until it is done. Then return its result, or raise its exception."""
        return self._outcome.result()

    def value(self) -> T:
        """The result of a future that is done."""
        if not self.done():
            raise RuntimeError("this future has no value yet; wait() blocks until it has")
        return self.wait()

    def set_result(self, result: T) -> None:
        """Complete it, and run its callbacks."""
        self._outcome.set_result(result)

    def set_exception(self, result: BaseException) -> None:
        """Complete it with an exception, which `wait` and `value` raise."""
        self._outcome.set_exception(result)

    def add_done_callback(self, callback: Callable[[Future[T]], object]) -> None:
        """Call `callback(self)` once it is done."""
        self._outcome.add_done_callback(lambda _: callback(self))

    def then(self, callback: Callable[[Future[T]], S]) -> Future[S]:
        """A future of `callback(self)`, which is called once this one is done."""
        chained: Future[S] = Future()

        def complete(_: object) -> None:
            try:
                chained.set_result(callback(self))
            except Exception as error:
                chained.set_exception(RuntimeError(f"the callback raised {type(error).__name__}: {error}"))

        self.add_done_callback(complete)
        return chained


def collect_all(futures: Sequence[Future[Any]]) -> Future[list[Future[Any]]]:
    """A future of the list of `futures`, which is done when all of them are."""
    collected: Future[list[Future[Any]]] = Future()
    pending = threading.Semaphore(len(futures))

    def count(_: object) -> None:
        if not pending.acquire(blocking=False):
            collected.set_result(list(futures))

    for future in futures:
        future.add_done_callback(count)
    count(None)  # one call more than the semaphore allows, so the last one completes it
    return collected


def wait_all(futures: Sequence[Future[Any]]) -> list[Any]:
    """The results of `futures`, once all of them are done."""
    return [future.wait() for future in collect_all(futures).wait()]
