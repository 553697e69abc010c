"""The base class of pipes, and the steps that libraries build on."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, TypeVar

from atenshim.utils.data.dataset import IterableDataset
from atenshim.utils.data.sampler import BatchSampler

T_co = TypeVar("T_co", covariant=True)
Pipe = TypeVar("Pipe")


class IterDataPipe(IterableDataset[T_co]):
    """An IterableDataset that has a method for each class that `functional_datapipe` has named."""

    functions: ClassVar[dict[str, Any]] = {}

    def __getattr__(self, name: str) -> Any:
        if name not in self.functions:
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        return functools.partial(self.functions[name], self)


def functional_datapipe(name: str) -> Callable[[Pipe], Pipe]:
    """A class decorator, by which `pipe.name(...)` comes to mean `Class(pipe, ...)`."""

    def register(kind: Pipe) -> Pipe:
        if IterDataPipe.functions.setdefault(name, kind) is not kind:
            raise ValueError(f"pipes already have a method named {name!r}")
        return kind

    return register


class IterableWrapper(IterDataPipe[Any]):
    """The items of an iterable. With `deepcopy`, each pass has its own copy, which later steps may change."""

    def __init__(self, iterable: Any, deepcopy: bool = True) -> None:
        self.iterable, self.deepcopy = iterable, deepcopy

    def __iter__(self) -> Iterator[Any]:
        is_copied = self.deepcopy and not isinstance(self.iterable, Iterator)
        yield from copy.deepcopy(self.iterable) if is_copied else self.iterable

    def __len__(self) -> int:
        return len(self.iterable)


@functional_datapipe("map")
class Mapper(IterDataPipe[Any]):
    """`fn` of each item."""

    def __init__(self, datapipe: Any, fn: Callable[[Any], Any]) -> None:
        self.datapipe, self.fn = datapipe, fn

    def __iter__(self) -> Iterator[Any]:
        return map(self.fn, self.datapipe)

    def __len__(self) -> int:
        return len(self.datapipe)


@functional_datapipe("filter")
class Filter(IterDataPipe[Any]):
    """The items of which `filter_fn` holds."""

    def __init__(self, datapipe: Iterable[Any], filter_fn: Callable[[Any], Any]) -> None:
        self.datapipe, self.filter_fn = datapipe, filter_fn

    def __iter__(self) -> Iterator[Any]:
        return filter(self.filter_fn, self.datapipe)


@functional_datapipe("batch")
class Batcher(IterDataPipe[Any]):
    """Lists of `batch_size` items, each passed through `wrapper_class`."""

    def __init__(
        self,
        datapipe: Iterable[Any],
        batch_size: int,
        drop_last: bool = False,
        wrapper_class: Callable[..., Any] = list,
    ) -> None:
        self.batches, self.wrapper_class = BatchSampler(datapipe, batch_size, drop_last), wrapper_class

    def __iter__(self) -> Iterator[Any]:
        return map(self.wrapper_class, self.batches)

    def __len__(self) -> int:
        return len(self.batches)
