"""Creation functions."""

from __future__ import annotations

from typing import Unpack

import atenshim
from atenshim import Tensor, asarray, empty_like, from_dlpack, full_like, ones_like, zeros_like
from atenshim._core.arguments import int_tuple
from atenshim._core.types import Shape
from atenshim._primitives.options import Options

__all__ = [
    "arange",
    "asarray",
    "empty",
    "empty_like",
    "eye",
    "from_dlpack",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]


def arange(start: float, /, stop: float | None = None, step: float = 1, **options: Unpack[Options]) -> Tensor:
    start, stop = (0, start) if stop is None else (start, stop)
    return atenshim.arange(start, stop if (stop - start) * step > 0 else start + 0 * stop, step, **options)


def empty(shape: int | Shape, **options: Unpack[Options]) -> Tensor:
    return atenshim.empty(shape, **options)


def zeros(shape: int | Shape, **options: Unpack[Options]) -> Tensor:
    return atenshim.zeros(shape, **options)


def ones(shape: int | Shape, **options: Unpack[Options]) -> Tensor:
    return atenshim.ones(shape, **options)


def full(shape: int | Shape, fill_value: complex, **options: Unpack[Options]) -> Tensor:
    return atenshim.full(int_tuple((shape,)), fill_value, **options)


def eye(n_rows: int, n_cols: int | None = None, /, *, k: int = 0, **options: Unpack[Options]) -> Tensor:
    result = atenshim.zeros(n_rows, n_rows if n_cols is None else n_cols, **options)
    result.diagonal(k).fill_(1)
    return result


def linspace(
    start: complex, stop: complex, /, num: int, *, endpoint: bool = True, **options: Unpack[Options]
) -> Tensor:
    return atenshim.linspace(start, stop, num + (not endpoint), **options)[:num]


def meshgrid(*arrays: Tensor, indexing: str = "xy") -> list[Tensor]:
    return list(atenshim.meshgrid(*arrays, indexing=indexing)) if arrays else []


def tril(x: Tensor, /, *, k: int = 0) -> Tensor:
    return x.tril(k)


def triu(x: Tensor, /, *, k: int = 0) -> Tensor:
    return x.triu(k)
