"""New tensors of random numbers."""

from __future__ import annotations

import math
import operator
from typing import Any, Unpack

import numpy as np

from atenshim._core.arguments import broadcast_shapes, int_tuple
from atenshim._core.derivative import is_recorded, record
from atenshim._core.registry import function, op
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Shape
from atenshim._kernels.arrays import Array
from atenshim._kernels.rows import upcast_halves
from atenshim._kernels.stream import Stream
from atenshim._ops.creation.factories import checked_number, empty_like
from atenshim._ops.creation.random_fills import Draw, drawn, integer_draw, normal_draw, uniform_draw
from atenshim._primitives.checks import check_category
from atenshim._primitives.generator import Generator
from atenshim._primitives.options import Options, Request, resolve
from atenshim.c10 import MemoryFormat, ScalarType


def _new(shape: Shape, request: Request, draw: Draw, generator: Generator | None) -> Tensor:
    def make(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        return drawn(draw, math.prod(shape), generator).astype(dtype, copy=False).reshape(shape)

    return request.strided(shape, make)


def _like(input: Tensor, memory_format: MemoryFormat | None, options: Options) -> tuple[Tensor, Request]:
    """A tensor to fill, and the request that finishes it."""
    untracked: Options = {**options, "requires_grad": False}
    return empty_like(input, memory_format=memory_format, **untracked), resolve(options, input)


def _with_zero_gradient(name: str, result: Tensor, *parameters: object) -> Tensor:
    """A sample stays in the graph of its distribution's parameters, as in torch."""
    if is_recorded(parameters):
        count = len(parameters)
        node = record(name, parameters, [result], lambda grads, _: [grads[0].new_zeros(grads[0].shape)] * count)  # type: ignore[union-attr]
        node.holds_tensors = False
    return result


@function(overloads="default generator out generator_out")
def rand(
    *sizes: int | Shape, size: Shape | None = None, generator: Generator | None = None, **options: Unpack[Options]
) -> Tensor:
    """A tensor of uniform draws from [0, 1)."""
    request = resolve(options)
    return _new(int_tuple(sizes, size), request, uniform_draw(request.dtype), generator)


@function(overloads="default generator out generator_out")
def randn(
    *sizes: int | Shape, size: Shape | None = None, generator: Generator | None = None, **options: Unpack[Options]
) -> Tensor:
    """A tensor of normal draws with mean 0 and variance 1."""
    request = resolve(options)
    return _new(int_tuple(sizes, size), request, normal_draw(request.dtype), generator)


def _bounds(name: str, args: tuple[Any, ...], low: int | None, high: int | None) -> tuple[int, int]:
    given = [*([] if low is None else [low]), *args, *([] if high is None else [high])]
    if not 1 + (low is not None) <= len(given) <= 2:
        raise TypeError(f"{name}() takes the bounds `high` or `low, high`, but got {given}")
    return (given[0], given[1]) if len(given) == 2 else (0, given[0])


@function(overloads="default generator low low_generator out generator_out low_out low_generator_out")
def randint(
    *args: int | Shape,
    low: int | None = None,
    high: int | None = None,
    size: Shape | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Uniform integers from [low, high). Call `randint(high, size)` or `randint(low, high, size)`."""
    bounds, shape = (args[:-1], args[-1]) if size is None and args else (args, size)
    if not isinstance(shape, tuple | list):
        raise TypeError(f"randint(): argument 'size' must be tuple of ints, not {type(shape).__name__}")
    request = resolve(options, ScalarType.Long)
    draw = integer_draw(request.dtype, *_bounds("randint", bounds, low, high))
    return _new(int_tuple(shape), request, draw, generator)


@function(overloads="default generator out generator_out")
def randperm(n: int, *, generator: Generator | None = None, **options: Unpack[Options]) -> Tensor:
    """The integers below `n`, shuffled."""
    if (n := operator.index(n)) < 0:
        raise RuntimeError(f"randperm() cannot permute {n} numbers")
    request = resolve(options, ScalarType.Long)
    check_category("randperm", request.dtype, "if")
    if n > 1 and any(int(checked_number(item, request.dtype)) != item for item in (n - 2, n - 1)):
        raise RuntimeError(f"n is too large for {request.dtype} to tell the results apart: {n}")
    return _new((n,), request, Stream.permutation, generator)


@function(overloads="default generator out")
def rand_like(
    input: Tensor,
    *,
    generator: Generator | None = None,
    memory_format: MemoryFormat | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """`rand` with the input's shape and, by default, its dtype."""
    result, request = _like(input, memory_format, options)
    return request.finish(result.uniform_(generator=generator))


@function(overloads="default generator out")
def randn_like(
    input: Tensor,
    *,
    generator: Generator | None = None,
    memory_format: MemoryFormat | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """`randn` with the input's shape and, by default, its dtype."""
    result, request = _like(input, memory_format, options)
    return request.finish(result.normal_(generator=generator))


@function(overloads="default Tensor low_dtype generator out")
def randint_like(
    input: Tensor,
    *args: int,
    low: int | None = None,
    high: int | None = None,
    generator: Generator | None = None,
    memory_format: MemoryFormat | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """`randint` with the input's shape and, by default, its dtype."""
    result, request = _like(input, memory_format, options)
    return request.finish(result.random_(*map(int, _bounds("randint_like", args, low, high)), generator=generator))


@function(overloads="Tensor_float float_Tensor Tensor_Tensor float_float out")
def normal(
    mean: Tensor | float,
    std: Tensor | float = 1.0,
    size: Shape | None = None,
    *,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Normal draws: one for each element of `mean` and `std`, or `size` of them where both are numbers."""
    tensors = [parameter for parameter in (mean, std) if isinstance(parameter, Tensor)]
    if size is not None:
        request = resolve(options)
        return _new(int_tuple((), size), request, normal_draw(request.dtype, float(mean), float(std)), generator)
    if not tensors or options:
        raise TypeError("normal() takes either tensors, or two numbers with a size and tensor options")
    if isinstance(std, Tensor) and (std.is_complex() or not (std._array >= 0).all()):
        raise RuntimeError("normal(): std holds a negative or complex number")
    result = tensors[0].new_empty(broadcast_shapes(*(tensor._shape for tensor in tensors)))
    if isinstance(std, Tensor):
        result.normal_(generator=generator).mul_(std.detach())
    else:
        result.normal_(0, std, generator=generator)
    result.add_(mean.detach() if isinstance(mean, Tensor) else mean)
    return _with_zero_gradient("NormalBackward0", result, mean, std)


@op(overloads="default p out")
def bernoulli(input: Tensor, p: float | None = None, *, generator: Generator | None = None) -> Tensor:
    """Ones and zeros, with the probabilities in `input` unless `p` gives one for all."""
    result = empty_like(input, memory_format=MemoryFormat.Contiguous)
    result.bernoulli_(input if p is None else p, generator=generator)
    return _with_zero_gradient("BernoulliBackward0", result, input)


def check_draw(weights: Tensor, num_samples: int, replacement: bool) -> None:
    """The shapes and counts of a call of `multinomial`."""
    if weights.ndim not in (1, 2) or not weights.dtype.is_floating_point:
        raise RuntimeError(f"multinomial needs floating weights of 1 or 2 dims, not {weights.dtype} of {weights.shape}")
    if num_samples <= 0:
        raise RuntimeError(f"cannot sample n_sample <= 0 samples, but num_samples is {num_samples}")
    if not replacement and num_samples > weights.size(-1):
        raise RuntimeError(f"cannot sample {num_samples} of {weights.size(-1)} categories without replacement")


def check_weights(weights: Array, fill_every_row: bool) -> None:
    """The values of a call of `multinomial`."""
    if not ((weights >= 0) & (weights < np.inf)).all():
        raise RuntimeError("multinomial(): a weight is negative, infinite or NaN")
    if not fill_every_row:
        raise RuntimeError("multinomial(): a row has no positive weight to draw by")


@op
def multinomial(
    input: Tensor, num_samples: int, replacement: bool = False, *, generator: Generator | None = None
) -> Tensor:
    """For each row of weights, draw `num_samples` indices with chances in proportion to them."""
    weights, num_samples = input._array, operator.index(num_samples)
    check_draw(input, num_samples, replacement)
    check_weights(weights, bool(weights.any(-1).all()))
    if replacement and num_samples > 1:
        shares = upcast_halves(np.atleast_2d(weights)).cumsum(-1)
        shares /= shares[:, -1:]
        points = drawn(Stream.doubles, len(shares) * num_samples, generator).reshape(-1, num_samples)
        found = [row.searchsorted(wanted) for row, wanted in zip(shares.astype(np.float64), points, strict=True)]
        return wrap(np.array(found, np.int64).reshape(*weights.shape[:-1], num_samples))
    # A race of exponential clocks: the quickest `num_samples` are a sample without replacement.
    speeds = upcast_halves(weights / empty_like(input).exponential_(generator=generator)._array)
    speeds[weights == 0] = -1  # even where a clock rounds to zero
    if num_samples == 1:
        return wrap(speeds.argmax(-1, keepdims=True))
    quickest = np.argpartition(-speeds, num_samples - 1)[..., :num_samples]
    return wrap(np.take_along_axis(quickest, np.argsort(-np.take_along_axis(speeds, quickest, -1)), -1))


@function
def poisson(input: Tensor, generator: Generator | None = None) -> Tensor:
    """A Poisson count for each rate in `input`."""
    check_category("poisson", input.dtype, "f")
    rates = input._array.astype(np.float64)
    if not ((rates >= 0) & (rates < np.inf)).all():
        raise RuntimeError("poisson(): a rate is negative, infinite or NaN")

    def draw(stream: Stream, _count: int) -> Array:
        return np.array([stream.poisson(rate) for rate in rates.ravel().tolist()], np.float64)

    return _with_zero_gradient("PoissonBackward0", _new(input._shape, resolve({}, input), draw, generator), input)
