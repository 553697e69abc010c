"""Iterating over a dataset in batches."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from atenshim._primitives.generator import Generator
from atenshim.utils.data._utils.collate import default_collate, default_convert
from atenshim.utils.data._utils.fetch import Fetcher
from atenshim.utils.data._utils.worker import get_worker_info
from atenshim.utils.data.dataset import Dataset, IterableDataset
from atenshim.utils.data.sampler import BatchSampler, RandomSampler, Sampler, SequentialSampler, draw_seed

__all__ = ["DataLoader", "Dataset", "Sampler", "default_collate", "default_convert", "get_worker_info"]

if TYPE_CHECKING:  # with a default, a loader needs no annotation; Python's own TypeVar takes one only from 3.13
    import typing_extensions

    T_co = typing_extensions.TypeVar("T_co", covariant=True, default=Any)
else:
    T_co = TypeVar("T_co", covariant=True)

# The sampler is built from these, so a later change would not take effect.
_FIXED = frozenset({"batch_sampler", "batch_size", "dataset", "drop_last", "persistent_workers", "sampler"})


def _count_batches(dataset: Any, keys: Any, batch_size: int | None, drop_last: bool) -> int:
    return len(BatchSampler(dataset, batch_size or 1, drop_last) if isinstance(dataset, IterableDataset) else keys)


class DataLoader(Generic[T_co]):
    """Batches of `dataset`, made in this process or by `num_workers` others. `batch_size=None` gives lone samples."""

    _is_built = False
    _iterator: Any = None  # of persistent workers

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], object] | None = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        is_stream, has_sampler = isinstance(dataset, IterableDataset), sampler is not None
        needs_workers = prefetch_factor is not None or persistent_workers or multiprocessing_context is not None
        conflicts = {
            f"num_workers and timeout must not be negative, but are {num_workers} and {timeout}": min(
                num_workers, timeout
            )
            < 0,
            f"prefetch_factor must be positive, not {prefetch_factor}": prefetch_factor is not None
            and prefetch_factor < 1,
            "prefetch_factor, persistent_workers and multiprocessing_context need num_workers > 0": needs_workers
            and not num_workers,
            "an IterableDataset takes none of shuffle, sampler and batch_sampler": is_stream
            and (shuffle or has_sampler or batch_sampler is not None),
            "a sampler sets the order, so shuffle cannot be given too": has_sampler and shuffle,
            "a batch_sampler leaves no use for sampler, shuffle, batch_size or drop_last": batch_sampler is not None
            and (batch_size != 1 or shuffle or has_sampler or drop_last),
            "batch_size=None is mutually exclusive with drop_last": batch_size is None and drop_last,
        }
        for message in filter(conflicts.get, conflicts):
            raise ValueError(message)
        if is_stream:
            sampler = itertools.repeat(None)
        elif sampler is None:
            sampler = RandomSampler(dataset, generator=generator) if shuffle else SequentialSampler(dataset)
        self.batch_size = batch_size if batch_sampler is None else None
        if self.batch_size is not None:
            batch_sampler = BatchSampler(sampler, self.batch_size, drop_last)
        self.dataset, self.sampler, self.batch_sampler, self.drop_last = dataset, sampler, batch_sampler, drop_last
        self.collate_fn = collate_fn or (default_convert if batch_sampler is None else default_collate)
        self.num_workers, self.worker_init_fn, self.timeout, self.in_order = (
            num_workers,
            worker_init_fn,
            timeout,
            in_order,
        )
        self.prefetch_factor = (prefetch_factor or 2) if num_workers else None
        self.persistent_workers, self.multiprocessing_context = persistent_workers, multiprocessing_context
        self.generator, self.pin_memory, self.pin_memory_device = generator, pin_memory, pin_memory_device
        self._is_built = True

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_built and name in _FIXED:
            raise ValueError(f"a {type(self).__name__} cannot change its {name} once it is made")
        super().__setattr__(name, value)

    @property
    def _index_sampler(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def __len__(self) -> int:
        return _count_batches(self.dataset, self._index_sampler, self.batch_size, self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        if self.pin_memory:
            warnings.warn("'pin_memory' is set, but there is no accelerator to pin memory for.", stacklevel=2)
        if self._iterator is not None:
            self._iterator._reset(self)
            return self._iterator  # type: ignore[no-any-return]
        iterator = self._get_iterator()
        if self.persistent_workers:
            self._iterator = iterator
        return iterator

    def _get_iterator(self) -> _BaseDataLoaderIter:
        """Libraries override this, to wrap the iterator."""
        return (_MultiProcessingDataLoaderIter if self.num_workers else _SingleProcessDataLoaderIter)(self)


class _BaseDataLoaderIter:
    """One epoch. Unlike a generator, it has a length, and goes on after a batch that raised."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        self._index_sampler, self._dataset = loader._index_sampler, loader.dataset
        self._sampler_iter = iter(self._index_sampler)
        self._base_seed = draw_seed(loader.generator)  # with no workers too, since torch's stream moves on then as well
        is_batched = loader.batch_sampler is not None
        self._fetcher = Fetcher(loader.dataset, loader.collate_fn, is_batched, loader.batch_size, loader.drop_last)

    def _next_data(self) -> Any:
        raise NotImplementedError

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return self._next_data()

    next = __next__

    def __len__(self) -> int:
        return _count_batches(self._dataset, self._index_sampler, self._fetcher.batch_size, self._fetcher.drop_last)


class _SingleProcessDataLoaderIter(_BaseDataLoaderIter):
    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self._fetcher.begin_epoch()

    def _next_data(self) -> Any:
        return self._fetcher.fetch(next(self._sampler_iter))


class _MultiProcessingDataLoaderIter(_BaseDataLoaderIter):
    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self._start_workers(loader)
        self._pool.begin_epoch(self._sampler_iter)

    def _start_workers(self, loader: DataLoader[Any]) -> None:
        from atenshim.utils.data._utils.worker_pool import WorkerPool  # imports multiprocessing

        self._pool = WorkerPool(loader, self._fetcher, self._base_seed)
        self._workers = self._pool.processes

    def _reset(self, loader: DataLoader[Any], first_iter: bool = False) -> None:  # noqa: ARG002 - every epoch starts alike
        """Start another epoch on the same workers, or on new ones if one has died."""
        if not self._pool.stop.alive:
            self._start_workers(loader)
        self._pool.begin_epoch(iter(self._index_sampler))

    def _next_data(self) -> Any:
        return self._pool.next_batch()

    def _shutdown_workers(self) -> None:
        if hasattr(self, "_pool"):
            self._pool.stop()

    __del__ = _shutdown_workers
