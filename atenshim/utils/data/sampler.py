"""The orders in which samples are visited. Each draws from the random stream when and as torch's does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import islice
from typing import Any, Generic, TypeVar

import atenshim
from atenshim._primitives.generator import Generator

T_co = TypeVar("T_co", covariant=True)


def draw_seed(generator: Generator | None) -> int:
    """A seed for a new generator, drawn from an existing one."""
    return int(atenshim.empty((), dtype=atenshim.int64).random_(generator=generator))


def _positive(name: str, value: int) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or value <= 0:
        raise ValueError(f"{name} counts from 1 up, so it cannot be {value!r}")
    return value


def _flag(name: str, value: bool, error: type[Exception] = ValueError) -> bool:
    if not isinstance(value, bool):
        raise error(f"{name} takes True or False, not {value!r}")
    return value


class Sampler(Generic[T_co]):
    """Subclass it with `__iter__`, and `__len__` if a DataLoader's length is needed."""

    def __init__(self, data_source: Sized | None = None) -> None:
        """Older subclasses pass their data on, and have never had it kept."""

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError("Subclasses of Sampler should implement __iter__.")


class SequentialSampler(Sampler[int]):
    """Yields a dataset's indices in order."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """Yields a dataset's indices shuffled, or drawn with replacement."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        self.data_source, self._num_samples, self.generator = data_source, num_samples, generator
        self.replacement = _flag("replacement", replacement, TypeError)
        _positive("num_samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        """How many indices one pass yields: by default, the dataset's length."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        size, generator = len(self.data_source), self.generator or Generator().manual_seed(draw_seed(None))
        run = 32 if self.replacement else size
        for left in range(self.num_samples, -1, -run):  # down to zero: torch draws a last order that it may not use
            if self.replacement:
                yield from atenshim.randint(size, (min(left, run),), generator=generator).tolist()
            elif left or generator is self.generator:
                yield from atenshim.randperm(size, generator=generator).tolist()[:left]

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """Yields the given indices, shuffled anew on each pass."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        for position in atenshim.randperm(len(self.indices), generator=self.generator).tolist():
            yield self.indices[position]

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """Yields `num_samples` indices, each drawn in proportion to its weight."""

    def __init__(
        self, weights: Any, num_samples: int, replacement: bool = True, generator: Generator | None = None
    ) -> None:
        self.num_samples, self.replacement = _positive("num_samples", num_samples), _flag("replacement", replacement)
        self.weights, self.generator = atenshim.as_tensor(weights, dtype=atenshim.float64), generator
        if self.weights.ndim != 1:
            raise ValueError(
                f"weights holds one number for each sample, and these have size {list(self.weights.shape)}"
            )

    def __iter__(self) -> Iterator[int]:
        yield from self.weights.multinomial(self.num_samples, self.replacement, generator=self.generator).tolist()

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[Any]]):
    """Groups what `sampler` yields into lists."""

    def __init__(self, sampler: Iterable[Any], batch_size: int, drop_last: bool) -> None:
        self.sampler: Any = sampler
        self.batch_size, self.drop_last = _positive("batch_size", batch_size), _flag("drop_last", drop_last)

    def __iter__(self) -> Iterator[list[Any]]:
        items = iter(self.sampler)
        while len(batch := list(islice(items, self.batch_size))) >= (self.batch_size if self.drop_last else 1):
            yield batch

    def __len__(self) -> int:
        whole, rest = divmod(len(self.sampler), self.batch_size)
        return whole + bool(rest and not self.drop_last)
