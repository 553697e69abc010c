"""Differentiable reads and updates of Cells: what indexing and the gather and scatter families all come down to."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec

import numpy as np

from atenshim._core.derivative import is_recorded, primitive, recorded_as
from atenshim._core.grad_mode import mode
from atenshim._core.mutation import writable_array
from atenshim._core.registry import declaration_of
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.cells import Cells
from atenshim._kernels.filling import aligned_zeros
from atenshim._kernels.messages import tie_counts
from atenshim._primitives import messages
from atenshim._primitives.allocation import cast_array
from atenshim.c10 import ScalarType

P = ParamSpec("P")
REDUCTIONS = {"sum": np.add, "mean": np.add, "prod": np.multiply, "amax": np.maximum, "amin": np.minimum}


@primitive(input=lambda g, cells: _spread(g, cells))
def _take(input: Tensor, cells: Cells) -> Array | Tensor:
    deferred = messages.gathered(input, cells)
    return cells.read(input._array) if deferred is None else deferred


@primitive(values=lambda g, cells: _take(g, cells))
def _spread(values: Tensor, cells: Cells) -> Array:
    if (result := messages.scattered(np.add, None, values, cells)) is None:
        result = aligned_zeros(cells.shape, values._array.dtype)
        cells.combine(np.add, result, values._array)
    return result


def take_cells(op_name: str, input: Tensor, cells: Cells) -> Tensor:
    if not is_recorded((input,)):
        deferred = messages.gathered(input, cells)
        return wrap(cells.read(input._array)) if deferred is None else deferred
    return recorded_as(op_name, _take(input, messages.owned(cells)))


@primitive(input=lambda g, cells: _put(g, g.new_zeros(()), cells), values=lambda g, cells: _take(g, cells))
def _put(input: Tensor, values: Tensor, cells: Cells) -> Array:
    result = cast_array(input._array, input.dtype)
    cells.write(result, values._array)
    return result


def _combined(ufunc: np.ufunc, input: Tensor, values: Tensor, cells: Cells) -> Array:
    if (result := messages.scattered(ufunc, input._array, values, cells)) is None:
        result = cast_array(input._array, input.dtype)
        cells.combine(ufunc, result, values._array)
    return result


@primitive(input=lambda g: g, values=lambda g, cells: _take(g, cells))
def _add(input: Tensor, values: Tensor, cells: Cells) -> Array:
    return _combined(np.add, input, values, cells)


def _tie_gradients(g: Tensor, input: Tensor, values: Tensor, out: Tensor, cells: Cells, own: bool) -> Tensor:
    """The operands that equal an extreme share its gradient evenly."""
    input_wins = wrap(np.asarray(input._array == out._array, g.dtype.opmath.numpy))
    if (ties := messages.ties_of(values, out, cells)) is not None and not mode.recording:
        share = g / wrap(np.maximum(tie_counts(ties) + input_wins._array, 1))
        return share * input_wins if own else messages.shares_at(ties, share)
    value_wins = wrap(np.asarray(values._array == cells.read(out._array), g.dtype.opmath.numpy))
    share = g / wrap(np.asarray(np.maximum(_combined(np.add, input_wins, value_wins, cells), 1)))
    return share * input_wins if own else _take(share, cells) * value_wins


@primitive(
    input=lambda g, input, values, out, cells: _tie_gradients(g, input, values, out, cells, own=True),
    values=lambda g, input, values, out, cells: _tie_gradients(g, input, values, out, cells, own=False),
)
def _extreme(input: Tensor, values: Tensor, cells: Cells, ufunc: np.ufunc) -> Array:
    return _combined(ufunc, input, values, cells)


def _factor_gradients(g: Tensor, input: Tensor, values: Tensor, cells: Cells) -> Tensor:
    """Each value gets the product of its cell's other factors, found without dividing by zero."""
    is_zero = wrap(np.asarray(values._array == 0, values._array.dtype))
    nonzero = values + is_zero
    is_only_zero = _take(_spread(is_zero, cells), cells)._array == 1
    # A cell's only zero is left out of its own product. Everywhere else the zeros stay in.
    zeros = _multiply(input.new_ones(input.shape), values * is_zero + (1 - is_zero), cells)
    left_out = wrap(np.asarray(is_zero._array * is_only_zero))
    others = _take(_multiply(input, nonzero, cells), cells) / nonzero * (_take(zeros, cells) * (1 - is_zero) + left_out)
    return _take(g, cells) * others


@primitive(
    holomorphic=True,
    input=lambda g, input_shape, values, cells: g * _multiply(g.new_ones(input_shape), values, cells),
    values=_factor_gradients,
)
def _multiply(input: Tensor, values: Tensor, cells: Cells) -> Array:
    return _combined(np.multiply, input, values, cells)


def identity(reduce: str, dtype: ScalarType) -> Array:
    """The value that a reduction starts from."""
    value: float = reduce == "prod"
    if reduce in ("amax", "amin"):
        if dtype.is_integer:
            limits = np.iinfo(dtype.numpy)
            value = limits.min if reduce == "amax" else limits.max
        else:
            value = reduce == "amin" if dtype is ScalarType.Bool else -np.inf if reduce == "amax" else np.inf
    return np.asarray(value, dtype.numpy)


class Update(NamedTuple):
    """What an op of the scatter family does to its input. `values` are of its dtype and broadcast to the cells."""

    input: Tensor
    cells: Cells
    values: Tensor
    reduce: str | None = None  # None overwrites
    include_self: bool = True

    def result(self) -> Tensor:
        input, cells, values, reduce, include_self = self
        if is_recorded((input, values)):
            cells = messages.owned(cells)
        if reduce is None:
            return _put(input, values, cells)
        if not include_self:
            input = _put(input, wrap(identity(reduce, input.dtype)), cells)
        if reduce == "sum":
            return _add(input, values, cells)
        if reduce == "mean":
            counts = np.maximum(cells.counts() + include_self, 1)
            dtype, wide = input.dtype, input.dtype.opmath
            total = _add(input.to(wide), values.to(wide), cells)
            divisor = wrap(counts if input.ndim else counts.reshape(()))
            return total.div(divisor, rounding_mode=None if dtype.is_inexact else "floor").to(dtype)
        if values._shape != cells.picked_shape:
            values = values.expand(cells.picked_shape)
        if reduce == "prod":
            return _multiply(input, values, cells)
        return _extreme(input, values, cells, REDUCTIONS[reduce])

    def write(self) -> Any:
        """Update the input itself, at the cost of the cells alone."""
        input, cells, values, reduce, include_self = self
        if reduce == "mean" or messages.messages_of(values) is not None:
            return NotImplemented
        target, source = writable_array(input, may_overlap=reduce is None), values._array
        if np.may_share_memory(target, source):
            source = source.copy()
        for coordinate in cells.coordinates:
            if np.may_share_memory(target, coordinate):
                cells = cells.owned()
        if reduce is None:
            return cells.write(target, source)
        if not include_self:
            messages.owned(cells).write(target, identity(reduce, input.dtype))  # a shared index knows its counts
        return cells.combine(REDUCTIONS[reduce], target, source)


def updating(
    declare: Callable[[Callable[..., Tensor]], Callable[..., Tensor]],
) -> Callable[[Callable[P, Update]], Callable[P, Tensor]]:
    """Declare an op, and its in-place form's short way, from a function that checks arguments and gives an Update."""

    def derive(plan: Callable[P, Update]) -> Callable[P, Tensor]:
        plan.__annotations__["return"] = "Tensor"  # what the op's stubs and help() must say

        @functools.wraps(plan)
        def body(*args: P.args, **kwargs: P.kwargs) -> Tensor:
            return recorded_as(plan.__name__, plan(*args, **kwargs).result())

        def write_through(*args: P.args, **kwargs: P.kwargs) -> Any:
            update = plan(*args, **kwargs)
            return update.write() if update.input is args[0] else NotImplemented

        declared = declare(body)
        declaration_of(declared).write_through = write_through
        return declared

    return derive
