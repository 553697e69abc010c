"""Evenly spaced numbers, and the identity matrix."""

from __future__ import annotations

import math
import operator
from typing import Any, Unpack

import numpy as np

from atenshim._core.registry import function
from atenshim._core.tensor import Tensor
from atenshim._core.types import Operand
from atenshim._kernels.arrays import Array
from atenshim._pattern.conversion import convert
from atenshim._primitives.allocation import cast_array
from atenshim._primitives.identity import identity_entries
from atenshim._primitives.options import Options, Request, resolve
from atenshim.c10 import Layout, ScalarType, get_default_dtype
from atenshim.c10.promotion import number_type


def _number(op_name: str, value: Any) -> Any:
    if isinstance(value, Tensor | np.ndarray | np.generic):
        if value.ndim and math.prod(value.shape) != 1:
            raise TypeError(f"{op_name}() takes numbers or 0-dim tensors, but got one of size {list(value.shape)}")
        value = value.item()
    number_type(value)  # refuses anything else
    return value


def _refuse(op_name: str, dtype: ScalarType) -> None:
    raise NotImplementedError(f"\"{op_name}\" not implemented for '{dtype.name}'")


@function(overloads="default start start_step out start_out")
def arange(
    start: Operand | None = None, end: Operand | None = None, step: Operand = 1, **options: Unpack[Options]
) -> Tensor:
    """The numbers from `start` up to but excluding `end`, `step` apart. `arange(n)` counts from 0."""
    if end is None:
        start, end = None, start
    first, last, stride = bounds = [_number("arange", value) for value in (0 if start is None else start, end, step)]
    integral = all(isinstance(value, int) for value in bounds)
    request = resolve(options, ScalarType.Long if integral else None)
    if request.dtype.category not in (1, 2):
        _refuse("arange", request.dtype)
    limit = 2**63 if request.dtype.is_integer else 2**1023
    if not all(not isinstance(value, complex) and abs(value) < limit for value in bounds):
        raise RuntimeError(f"unsupported range: {first} -> {last} in steps of {stride}")
    if not stride:
        raise RuntimeError("step must be nonzero")
    if request.dtype.is_integer and abs(stride) < 1:
        raise ValueError(f"step must be nonzero as a {request.dtype}, but is {stride}")
    if (last < first and stride > 0) or (last > first and stride < 0):
        raise RuntimeError(f"a step of {stride} never leads from {first} to {last}")
    if request.dtype is ScalarType.Long:
        first, last, stride, integral = int(first), int(last), int(stride), True
    span = -((first - last) // stride) if integral else (last - first) / stride
    count = math.ceil(min(span, 2**63))

    def make(_shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        if request.dtype.is_integer:
            values = np.arange(count) if (first, stride) == (0, 1) else np.arange(count) * int(stride) + int(first)
        else:
            values = np.arange(count, dtype=np.float64) * stride + first
        return values.astype(dtype, copy=False)

    return request.strided((count,), make)


@function(name="range", overloads="default step out")
def closed_range(start: Operand, end: Operand, step: Operand = 1, **options: Unpack[Options]) -> Tensor:
    """The forerunner of `arange`, which includes `end`."""
    arange(start, end, step, dtype=ScalarType.Double, device="meta")  # refuses bad bounds
    first, last, stride = (float(_number("range", value)) for value in (start, end, step))
    request = resolve(options)
    if request.dtype.category not in (1, 2):
        _refuse("range", request.dtype)
    count = int((last - first) / stride) + 1
    return request.strided((count,), lambda _, dtype: (np.arange(count) * stride + first).astype(dtype))


def _spacing(op_name: str, start: Operand, end: Operand, steps: int, options: Options) -> tuple[Any, Any, Request]:
    if any(isinstance(value, Tensor) and value.ndim for value in (start, end)):
        raise RuntimeError(f"{op_name}() takes numbers or 0-dim tensors as its ends")
    first, last = _number(op_name, start), _number(op_name, end)
    if operator.index(steps) < 0:
        raise RuntimeError(f"{op_name}() cannot take {steps} steps")
    is_complex = isinstance(first, complex) or isinstance(last, complex)
    request = resolve(options, get_default_dtype().to_complex() if is_complex else None)
    if is_complex and not request.dtype.is_complex:
        raise RuntimeError(f"{op_name}(): {request.dtype} cannot hold complex ends")
    if request.dtype is ScalarType.Bool and steps > 1:
        _refuse(op_name, request.dtype)
    return first, last, request


def _spaced(first: complex, last: complex, steps: int) -> Array:
    """Each half counts from its own end, so that both ends are exact."""
    if steps < 2:
        return np.full(steps, first)
    first, last = first + 0.0, last + 0.0  # the span of two int64 ends may not fit one
    step, position = (last - first) / (steps - 1), np.arange(steps)
    return np.where(position < steps // 2, first + step * position, last - step * position[::-1])


@function(overloads="default Tensor_Tensor Tensor_Scalar Scalar_Tensor out")
def linspace(start: Operand, end: Operand, steps: int, **options: Unpack[Options]) -> Tensor:
    """`steps` numbers at equal distances, the first `start` and the last `end`."""
    first, last, request = _spacing("linspace", start, end, steps, options)
    if request.dtype.is_integer:
        first, last = np.trunc(first), np.trunc(last)
    return request.strided(
        (operator.index(steps),), lambda shape, _: cast_array(_spaced(first, last, *shape), request.dtype)
    )


@function(overloads="default Tensor_Tensor Tensor_Scalar Scalar_Tensor out")
def logspace(start: Operand, end: Operand, steps: int, base: float = 10.0, **options: Unpack[Options]) -> Tensor:
    """`base ** linspace(start, end, steps)`."""
    first, last, request = _spacing("logspace", start, end, steps, options)
    if request.dtype.is_integer and steps > 1:
        first, last = np.trunc(first), np.trunc(last)
    return request.strided(
        (operator.index(steps),),
        lambda shape, _: cast_array(np.power(base, _spaced(first + 0.0, last, *shape)), request.dtype),
    )


@function(overloads="default m out m_out")
def eye(n: int, m: int | None = None, **options: Unpack[Options]) -> Tensor:
    """The identity matrix with `n` rows, and `m` columns if that is given."""
    shape = (operator.index(n), operator.index(n if m is None else m))
    if (request := resolve(options)).layout is Layout.Strided:
        return request.strided(shape, lambda _, dtype: np.eye(*shape, dtype=dtype))
    ones, block = identity_entries(request.dtype, *shape), (1, 1) if request.layout.is_blocked else ()
    return request.finish(ones.moved(convert(ones.pattern, request.layout, block)).tensor())
