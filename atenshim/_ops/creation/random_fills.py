"""Filling a tensor with draws from a distribution, in torch's order and with its use of the stream."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from atenshim._core.mutation import overwrite
from atenshim._core.registry import method
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.stream import Stream, multiply_add
from atenshim._primitives.checks import check_category
from atenshim._primitives.generator import Generator, stream_of
from atenshim._primitives.number_limits import finfo
from atenshim.c10 import ScalarType

Draw = Callable[[Stream, int], Array]  # so many values, in any dtype that casts to the tensor's


def drawn(draw: Draw, count: int, generator: Generator | None) -> Array:
    stream = stream_of(generator)
    with stream.lock:
        return draw(stream, count)


def _fill(input: Tensor, draw: Draw, generator: Generator | None) -> Tensor:
    """Draws land in memory order."""
    if input.is_meta:
        return input
    array = input._array
    values = drawn(draw, array.size, generator)
    if array.flags.c_contiguous:
        return overwrite(input, wrap(values.reshape(array.shape)))
    order = np.argsort([-step for step in array.strides], kind="stable")
    return overwrite(input, wrap(values.reshape([array.shape[dim] for dim in order]).transpose(np.argsort(order))))


def _by_parts(draw: Draw, dtype: ScalarType) -> Draw:
    """Real and imaginary parts are drawn in turn."""
    return lambda stream, count: draw(stream, 2 * count).astype(dtype.to_real().numpy, copy=False).view(dtype.numpy)


def uniform_draw(dtype: ScalarType, low: float = 0, high: float = 1) -> Draw:
    check_category("uniform_", dtype, "fc")
    if dtype.is_complex:
        return _by_parts(uniform_draw(dtype.to_real(), low, high), dtype)
    low, high, largest = float(low), float(high), finfo(dtype).max
    if low > high:
        raise RuntimeError(f"uniform_(): the lower end {low} lies above the upper end {high}")
    if not (abs(low) <= largest and abs(high) <= largest and high - low <= largest):
        raise RuntimeError(f"uniform_: the range from={low}, to={high} is out of bounds for {dtype}")
    wide = dtype.opmath.numpy

    def draw(stream: Stream, count: int) -> Array:
        values = multiply_add(stream.uniform(count, wide), wide.type(high) - wide.type(low), low)
        if wide != dtype.numpy or (low, high) != (0, 1):  # rounding may have reached the excluded end
            values = values.astype(dtype.numpy, copy=False)
            values[values == dtype.numpy.type(high)] = low
        return values

    return draw


def normal_draw(dtype: ScalarType, mean: float = 0, std: float = 1, is_contiguous: bool = True) -> Draw:
    check_category("normal_", dtype, "fc")
    mean, std = float(mean), float(std)
    if not std >= 0:
        raise RuntimeError(f"a normal distribution cannot have the negative std {std}")
    if dtype.is_complex:
        return _by_parts(normal_draw(dtype.to_real(), mean, std / math.sqrt(2), is_contiguous), dtype)
    return lambda stream, count: multiply_add(
        stream.normal(count, dtype.numpy) if is_contiguous else stream.normal_in_pairs(count), std, mean
    )


def _whole_numbers(dtype: ScalarType) -> tuple[int, int]:
    """The ends of the unbroken run of integers that a dtype holds."""
    if dtype.is_floating_point:
        largest = int(2 / finfo(dtype).eps)
        return -largest, largest
    return (np.iinfo(dtype.numpy).min, np.iinfo(dtype.numpy).max) if dtype.category else (0, 1)


def integer_draw(dtype: ScalarType, low: int, high: int | None) -> Draw:
    """From [low, high); without `high`, up to the dtype's largest."""
    check_category("random_", dtype, "bif")
    smallest, largest = _whole_numbers(dtype)
    low, high = operator.index(low), largest + 1 if high is None else operator.index(high)
    if low >= high:
        raise RuntimeError(f"random_(): there is no integer from {low} up to, and without, {high}")
    if dtype.is_floating_point:
        largest = min(int(finfo(dtype).max), 2**63 - 1)
        smallest = -largest - 1
    if low < smallest or high - 1 > largest:
        raise RuntimeError(f"random_: the range from={low}, to={high} is out of bounds for {dtype}")
    if dtype.is_floating_point:  # draw the ends in, so that no value is rounded out of the range
        low, high = _held_at_or_above(low, dtype), 1 - _held_at_or_above(1 - high, dtype)
        if low >= high:
            raise RuntimeError(f"random_: {dtype} holds no integer in the range, which is just below {low}")
    return lambda stream, count: stream.integers(count, low, high - low)


def _held_at_or_above(number: int, dtype: ScalarType) -> int:
    spacing = 1 << (abs(number) // _whole_numbers(dtype)[1]).bit_length()
    return -(-number // spacing) * spacing


@method
def uniform_(
    input: Tensor, from_: float = 0, to: float = 1, *, generator: Generator | None = None, **keyword: float
) -> Tensor:
    """Fill with uniform draws from [from, to)."""
    return _fill(input, uniform_draw(input.dtype, _from_keyword(keyword, from_), to), generator)


def _from_keyword(keyword: dict[str, Any], default: Any) -> Any:
    """torch calls a lower bound `from`, which no Python parameter can be."""
    if unknown := keyword.keys() - {"from"}:
        raise TypeError(f"got an unexpected keyword argument '{min(unknown)}'")
    return keyword.get("from", default)


@method
def normal_(input: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None) -> Tensor:
    """Fill with normal draws of this mean and standard deviation."""
    return _fill(
        input, normal_draw(input.dtype, mean, std, input.is_meta or input._array.flags.c_contiguous), generator
    )


@method(overloads="default from to")
def random_(
    input: Tensor, *bounds: int | None, to: int | None = None, generator: Generator | None = None, **keyword: int
) -> Tensor:
    """Fill with integers: `random_(to)`, `random_(from, to)`, or from zero to the dtype's largest."""
    given: list[Any] = [*([_from_keyword(keyword, 0)] if keyword else []), *bounds, *([] if to is None else [to])]
    if len(given) > 2:
        raise TypeError(f"random_() takes at most two bounds, but got {len(given)}")
    low, high = (*given, None)[:2] if keyword else (0, *given)[-2:] if given else (0, None)
    if not given and input.dtype is ScalarType.Int:  # one word each, although the range is wide
        return _fill(input, lambda stream, count: stream.words(count) & 0x7FFFFFFF, generator)
    return _fill(input, integer_draw(input.dtype, low or 0, high), generator)


@method(overloads="Tensor float")
def bernoulli_(input: Tensor, p: float | Tensor = 0.5, *, generator: Generator | None = None) -> Tensor:
    """Fill with ones, each with probability `p`, and zeros."""
    check_category("bernoulli_", input.dtype, "bif")
    if not isinstance(p, Tensor):
        if not 0 <= (chance := float(p)) <= 1:
            raise RuntimeError(f"bernoulli_(): p is {p}, and must lie between 0 and 1")
        return _fill(input, lambda stream, count: stream.below(count, chance), generator)
    check_category("bernoulli_", p.dtype, "f")
    if input.is_meta:
        return input
    chances, wide = p.detach().expand(input._shape)._array, p.dtype.opmath.numpy
    if not ((chances >= 0) & (chances <= 1)).all():
        raise RuntimeError("bernoulli_ expects every element of p to be in [0, 1]")
    uniforms = wrap(np.empty_like(input._array, wide))
    _fill(uniforms, lambda stream, count: stream.uniform(count, wide), generator)
    return overwrite(input, wrap(np.less(uniforms._array, chances, out=...)))


def _require_positive(name: str, argument: str, value: float) -> float:
    if not (value := float(value)) > 0:
        raise RuntimeError(f"{name} expects {argument} > 0.0, but found {argument}={value}")
    return value


@method
def exponential_(input: Tensor, lambd: float = 1, *, generator: Generator | None = None) -> Tensor:
    """Fill with exponential draws of rate `lambd`."""
    check_category("exponential_", input.dtype, "f")
    scale = -1 / _require_positive("exponential_", "lambda", lambd)
    return _fill(input, lambda stream, count: scale * np.log1p(-stream.doubles(count)), generator)


@method
def cauchy_(input: Tensor, median: float = 0, sigma: float = 1, *, generator: Generator | None = None) -> Tensor:
    """Fill with Cauchy draws around `median`, of scale `sigma`."""
    check_category("cauchy_", input.dtype, "f")
    shift, scale = float(median), _require_positive("cauchy_", "sigma", sigma)
    return _fill(input, lambda stream, count: shift + scale * np.tan(np.pi * (stream.doubles(count) - 0.5)), generator)


@method
def log_normal_(input: Tensor, mean: float = 1, std: float = 2, *, generator: Generator | None = None) -> Tensor:
    """Fill with draws whose logarithm is normal, with this mean and standard deviation."""
    check_category("log_normal_", input.dtype, "f")
    exponents = normal_draw(ScalarType.Double, mean, _require_positive("log_normal_", "std", std), is_contiguous=False)
    return _fill(input, lambda stream, count: np.exp(exponents(stream, count)), generator)


@method
def geometric_(input: Tensor, p: float, *, generator: Generator | None = None) -> Tensor:
    """Fill with the number of trials up to the first success."""
    check_category("geometric_", input.dtype, "if")
    if not 0 < p < 1:
        raise RuntimeError(f"geometric_(): p is {p}, and must lie strictly between 0 and 1")
    return _fill(input, lambda stream, count: np.ceil(np.log(stream.doubles(count)) / math.log1p(-p)), generator)
