"""Making one batch, in whichever process that happens."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from atenshim._core.tensor import Tensor, wrap
from atenshim.utils.data._utils.collate import default_collate
from atenshim.utils.data.dataset import IterableDataset, Subset, TensorDataset, samples_at
from atenshim.utils.data.sampler import BatchSampler


@dataclass
class Fetcher:
    dataset: Any
    collate_fn: Callable[[Any], Any]
    is_batched: bool
    batch_size: int | None
    drop_last: bool
    stream: Iterator[Any] | None = None

    def begin_epoch(self) -> None:
        if isinstance(self.dataset, IterableDataset):
            samples = iter(self.dataset)
            self.stream = iter(BatchSampler(samples, self.batch_size, self.drop_last)) if self.batch_size else samples

    def fetch(self, key: Any) -> Any:
        """`key` is an index, or a batch of them. An IterableDataset has none, and ends with StopIteration."""
        if self.stream is not None:
            return self.collate_fn(next(self.stream))
        if not self.is_batched:
            return self.collate_fn(self.dataset[key])
        if self.collate_fn is default_collate and (batch := _gathered(self.dataset, key)) is not None:
            return batch
        return self.collate_fn(samples_at(self.dataset, key))


def _gathered(dataset: Any, indices: Any) -> list[Tensor] | None:
    """The batch of a plain TensorDataset, by one gather for each tensor, without taking it apart into rows."""
    if type(indices) is not list:
        return None
    while type(dataset) is Subset:
        dataset, indices = dataset.dataset, [dataset.indices[index] for index in indices]
    if type(dataset) is not TensorDataset or set(map(type, indices)) != {int}:
        return None
    if not all(isinstance(tensor, Tensor) and tensor._sparse is None for tensor in dataset.tensors):
        return None
    rows = wrap(np.array(indices, np.int64))
    return [tensor[rows].contiguous() for tensor in dataset.tensors]
