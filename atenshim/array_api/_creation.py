"""Creation functions."""

from __future__ import annotations

from collections.abc import Callable

import atenshim
from atenshim import Tensor, asarray, from_dlpack
from atenshim._core.arguments import int_tuple
from atenshim._core.types import Shape
from atenshim.array_api._naming import standing_for
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike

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


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: ScalarType | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """Numbers from `start` up to `stop`. Unlike in torch, a range that runs the wrong way is empty."""
    start, stop = (0, start) if stop is None else (start, stop)
    return atenshim.arange(
        start, stop if (stop - start) * step > 0 else start + 0 * stop, step, dtype=dtype, device=device
    )


def _of_shape(factory: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def make(shape: int | Shape, *, dtype: ScalarType | None = None, device: DeviceLike | None = None) -> Tensor:
        return factory(shape, dtype=dtype, device=device)

    return standing_for(factory, make)


def _like(factory: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def make(x: Tensor, /, *, dtype: ScalarType | None = None, device: DeviceLike | None = None) -> Tensor:
        return factory(x, dtype=dtype, device=device)

    return standing_for(factory, make)


empty, zeros, ones = map(_of_shape, (atenshim.empty, atenshim.zeros, atenshim.ones))
empty_like, zeros_like, ones_like = map(_like, (atenshim.empty_like, atenshim.zeros_like, atenshim.ones_like))


def full(
    shape: int | Shape, fill_value: complex, *, dtype: ScalarType | None = None, device: DeviceLike | None = None
) -> Tensor:
    """An array of one value."""
    return atenshim.full(int_tuple((shape,)), fill_value, dtype=dtype, device=device)


def full_like(
    x: Tensor, /, fill_value: complex, *, dtype: ScalarType | None = None, device: DeviceLike | None = None
) -> Tensor:
    """An array of one value, with the shape of `x` and by default its dtype."""
    return atenshim.full_like(x, fill_value, dtype=dtype, device=device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: ScalarType | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """A matrix with ones on its k-th diagonal."""
    result = atenshim.zeros(n_rows, n_rows if n_cols is None else n_cols, dtype=dtype, device=device)
    result.diagonal(k).fill_(1)
    return result


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: ScalarType | None = None,
    device: DeviceLike | None = None,
    endpoint: bool = True,
) -> Tensor:
    """`num` evenly spaced numbers."""
    return atenshim.linspace(start, stop, num + (not endpoint), dtype=dtype, device=device)[:num]


def meshgrid(*arrays: Tensor, indexing: str = "xy") -> list[Tensor]:
    """One coordinate grid for each vector. With "xy" indexing, the first two axes are swapped."""
    return list(atenshim.meshgrid(*arrays, indexing=indexing)) if arrays else []


def tril(x: Tensor, /, *, k: int = 0) -> Tensor:
    """A copy of each matrix with zeros above diagonal `k`."""
    return x.tril(k)


def triu(x: Tensor, /, *, k: int = 0) -> Tensor:
    """A copy of each matrix with zeros below diagonal `k`."""
    return x.triu(k)
