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

if TYPE_CHECKING:
    from atenshim.utils.data._utils.worker_pool import WorkerPool

__all__ = ["DataLoader", "Dataset", "Sampler", "default_collate", "default_convert", "get_worker_info"]

T_co = TypeVar("T_co", covariant=True)

# The sampler is built from these, so a later change would not take effect.
_FIXED = frozenset({"batch_sampler", "batch_size", "dataset", "drop_last", "persistent_workers", "sampler"})


class DataLoader(Generic[T_co]):
    """Batches of `dataset`, made in this process or by `num_workers` others. `batch_size=None` gives lone samples."""

    _is_built = False
    _team: WorkerPool | None = None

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
            "sampler option is mutually exclusive with shuffle": has_sampler and shuffle,
            "batch_sampler option is mutually exclusive with batch_size, shuffle, sampler, and drop_last": batch_sampler
            is not None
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
            raise ValueError(f"{name} attribute should not be set after {type(self).__name__} is initialized")
        super().__setattr__(name, value)

    @property
    def _index_sampler(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def __len__(self) -> int:
        if not isinstance(self.dataset, IterableDataset):
            return len(self._index_sampler)
        samples: Any = self.dataset
        return len(BatchSampler(samples, self.batch_size or 1, self.drop_last))

    def __iter__(self) -> Iterator[Any]:
        if self.pin_memory:
            warnings.warn("'pin_memory' is set, but there is no accelerator to pin memory for.", stacklevel=2)
        keys, team = iter(self._index_sampler), self._team
        if team is None or not team.stop.alive:
            base_seed = draw_seed(self.generator)  # with no workers too, since torch's stream moves on then as well
            fetcher = Fetcher(
                self.dataset, self.collate_fn, self.batch_sampler is not None, self.batch_size, self.drop_last
            )
            if not self.num_workers:
                fetcher.begin_epoch()
                return _Epoch(self, lambda: fetcher.fetch(next(keys)))
            from atenshim.utils.data._utils.worker_pool import WorkerPool  # imports multiprocessing

            team = WorkerPool(self, fetcher, base_seed)
            self._team = team if self.persistent_workers else None
        team.begin_epoch(keys)
        return _Epoch(self, team.next_batch)


class _Epoch:
    """Unlike a generator, it has a length, and goes on after a batch that raised."""

    def __init__(self, loader: DataLoader[Any], next_batch: Callable[[], Any]) -> None:
        self._loader, self._next_batch = loader, next_batch

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return self._next_batch()

    next = __next__

    def __len__(self) -> int:
        return len(self._loader)
