"""Collections of samples."""

from __future__ import annotations

import math
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, Generic, TypeVar

from atenshim._core.tensor import Tensor
from atenshim._ops.creation.random_factories import randperm
from atenshim._primitives.generator import Generator

T_co = TypeVar("T_co", covariant=True)


class Dataset(Generic[T_co]):
    """Subclass it with `__getitem__` and `__len__`. An optional `__getitems__(indices)` fetches a batch's samples."""

    def __getitem__(self, index: Any) -> T_co:
        raise NotImplementedError("a Dataset needs a __getitem__ of its own")

    def __add__(self, other: Any) -> Dataset[T_co]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[T_co], Iterable[T_co]):
    """Subclass it with `__iter__`. Every worker iterates its own copy, which `get_worker_info()` can shard."""

    def __add__(self, other: Any) -> Dataset[T_co]:
        return ChainDataset([self, other])


def samples_at(dataset: Any, indices: Iterable[Any]) -> Any:
    """A dataset's samples at several indices, in one call if it has `__getitems__`."""
    fetch_all = getattr(dataset, "__getitems__", None)
    return fetch_all(indices) if fetch_all else [dataset[index] for index in indices]


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample i is row i of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        if len(sizes := {tensor.size(0) for tensor in tensors}) > 1:
            raise AssertionError(f"Size mismatch between tensors: their first dims are {sorted(sizes)}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return self.tensors[0].size(0)


class StackDataset(Dataset[Any]):
    """Sample i is a tuple, or a dict, of sample i of each dataset."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if bool(args) == bool(kwargs):
            raise ValueError("StackDataset takes one or more datasets, either all by position or all by keyword")
        if len(sizes := set(map(len, args or kwargs.values()))) > 1:
            raise ValueError(f"Size mismatch between datasets: their lengths are {sorted(sizes)}")
        self.datasets, self._length = args or kwargs, sizes.pop()

    def __getitem__(self, index: Any) -> Any:
        if isinstance(self.datasets, dict):
            return {name: dataset[index] for name, dataset in self.datasets.items()}
        return tuple(dataset[index] for dataset in self.datasets)

    def __len__(self) -> int:
        return self._length


class ConcatDataset(Dataset[T_co]):
    """Several indexed datasets as one, end to end."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets or any(isinstance(dataset, IterableDataset) for dataset in self.datasets):
            raise AssertionError("ConcatDataset needs one or more datasets, none of them an IterableDataset")
        self.cumulative_sizes = list(accumulate(map(len, self.datasets)))

    def __getitem__(self, index: Any) -> T_co:
        if index < -len(self):
            raise ValueError(f"index {index} lies before the start of a dataset of {len(self)} samples")
        index = index + len(self) if index < 0 else index
        part = bisect_right(self.cumulative_sizes, index)
        sample: T_co = self.datasets[part][index - (self.cumulative_sizes[part - 1] if part else 0)]
        return sample

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[Any]):
    """Several iterable datasets as one, each read when the one before runs out."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.datasets)

    def __len__(self) -> int:
        return sum(map(len, self.datasets))


class Subset(Dataset[T_co]):
    """The samples of a dataset at the given indices."""

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, index: Any) -> T_co:
        sample: T_co = self.dataset[
            [self.indices[k] for k in index] if isinstance(index, list) else self.indices[index]
        ]
        return sample

    def __getitems__(self, indices: Iterable[int]) -> Any:
        if type(self).__getitem__ is not Subset.__getitem__:  # a subclass's own must not be bypassed
            return [self[index] for index in indices]
        return samples_at(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


def random_split(dataset: Any, lengths: Sequence[float], generator: Generator | None = None) -> list[Subset[Any]]:
    """Disjoint subsets of these lengths, or of these fractions if they sum to one."""
    total, counts = len(dataset), list(lengths)
    if any(length < 0 for length in counts):
        raise ValueError(f"lengths must not be negative, but are {counts}")
    if math.isclose(sum(counts), 1) and sum(counts) <= 1 + 1e-12:
        floors = [math.floor(total * fraction) for fraction in counts]
        counts = [floor + (position < total - sum(floors)) for position, floor in enumerate(floors)]
        if 0 in counts:
            warnings.warn(f"Length of split at index {counts.index(0)} is 0, so it is empty.", stacklevel=2)
    if sum(counts) != total:
        raise ValueError(f"the parts hold {sum(counts)} samples between them, and the dataset has {total}")
    order = randperm(total, generator=generator).tolist()
    return [Subset(dataset, order[start:stop]) for start, stop in pairwise([0, *accumulate(counts)])]
