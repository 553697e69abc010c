"""Messages that are never built: gather, scale and scatter, run as sparse products.

A gather of many more rows than its source has gives a deferred tensor. Each function here takes one step on such a
tensor without building it, or returns None, and the caller then takes its usual way. They work below autograd, so the
graph is the usual one, and a scatter's gradient, which is a gather, is deferred in its turn.
"""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from atenshim._core.deferred import defer
from atenshim._core.tensor import Tensor
from atenshim._kernels import messages as kernels
from atenshim._kernels import tuning
from atenshim._kernels.arrays import Array, ignoring_float_errors
from atenshim._kernels.cells import Cells
from atenshim._kernels.maps import map_arrays
from atenshim._kernels.messages import Gather, Messages, Ties
from atenshim._kernels.shared_index import SharedRows


def messages_of(operand: object) -> Messages | None:
    recipe = getattr(getattr(operand, "_placeholder", None), "recipe", None)
    return recipe if type(recipe) is Messages else None


def _names_many_rows(cells: Cells) -> bool:
    count = cells.picked_shape[0]
    return cells.dims == (0,) and len(cells.index_shape) == 1 and count >= max(cells.shape[0], tuning.SHARE_INDEX_FROM)


def owned(cells: Cells) -> Cells:
    """`cells.owned()`, with one copy for all who keep a long index."""
    return (
        SharedRows(cells) if type(cells) is Cells and cells.index_shape and _names_many_rows(cells) else cells.owned()
    )


def gathered(input: Tensor, cells: Cells) -> Tensor | None:
    shape = cells.picked_shape
    if len(shape) < 2 or shape[0] < tuning.MESSAGES_PER_ROW * cells.shape[0] or not _names_many_rows(cells):
        return None
    if prod(shape[1:]) < tuning.MESSAGE_WIDTH_FROM or prod(shape) < tuning.DEFER_FROM:
        return None
    if (array := input._array).dtype not in tuning.FLOATS or not isinstance(rows := owned(cells), SharedRows):
        return None
    return defer(Messages(Gather.from_copy(array, rows.index)), input.dtype)


def _weights(factor: Any, messages: Messages, like: Tensor) -> Array | None:
    """`factor` as weights of the messages' dtype, which may still be the caller's memory."""
    shape, dtype = messages.shape, messages.gather.rows.dtype
    if isinstance(factor, Tensor):
        promotes = factor.dtype is not like.dtype and (
            factor.dtype.is_complex or (factor.ndim and factor.dtype.is_inexact)
        )
        if promotes or factor.ndim > len(shape) or messages_of(factor) is not None:
            return None
        array = factor._array
    elif type(factor) is float or (type(factor) is int and abs(factor) < 2**63):
        array = np.asarray(factor)
    else:
        return None
    array = array.reshape((1,) * (len(shape) - array.ndim) + array.shape)
    if any(size not in (1, wanted) for size, wanted in zip(array.shape, shape, strict=True)):
        return None
    array = array[tuple(slice(None if step else 1) for step in array.strides)]  # an expanded dim holds one number
    varying = max([dim + 1 for dim, size in enumerate(array.shape) if size > 1], default=1)
    if prod(shape[varying:]) < tuning.HEAD_WIDTH_FROM:
        return None
    return np.broadcast_to(array.astype(dtype, copy=False), shape[:varying] + (1,) * (len(shape) - varying))


def _scaled(tensor: Tensor, messages: Messages, factor: Any, divides: bool) -> Tensor | None:
    if (weights := _weights(factor, messages, tensor)) is None:
        return None
    earlier = weights.dtype.type(1) if messages.weights is None else messages.weights
    weights = np.ascontiguousarray(earlier / weights if divides else earlier * weights)
    # Factors change places here, which only finite ones can do without changing the product.
    return defer(messages._replace(weights=weights), tensor.dtype) if np.isfinite(weights).all() else None


def product(input: Any, other: Any) -> Tensor | None:
    left, right = messages_of(input), messages_of(other)
    if left is None or right is None:
        tensor, messages, factor = (input, left, other) if right is None else (other, right, input)
        return messages and ignoring_float_errors().run(_scaled, tensor, messages, factor, False)
    if left.shape != right.shape or input.dtype is not other.dtype:
        return None
    if right.weights is not None:
        left, right = right, left
    is_plain = right.weights is None and not (left.partner or left.ties or right.partner or right.ties)
    return defer(left._replace(partner=right.gather), input.dtype) if is_plain else None


def quotient(input: Any, other: Any) -> Tensor | None:
    messages = messages_of(input)
    return messages and ignoring_float_errors().run(_scaled, input, messages, other, True)


def summed_over(input: Tensor, dims: tuple[int, ...]) -> Array | None:
    """The sum over trailing `dims`, without them."""
    if (messages := messages_of(input)) is None or messages.partner is None or not dims:
        return None
    shape, kept = messages.shape, dims[0]
    if not kept or len(dims) != len(shape) - kept or prod(shape[kept:]) < tuning.HEAD_WIDTH_FROM:
        return None
    if messages.weights is not None and prod(messages.weights.shape[kept:]) > 1:
        return None
    return kernels.dot_products(messages, messages.partner, kept)


def _bound_for(values: Tensor, cells: Cells) -> tuple[Messages, SharedRows] | None:
    if (messages := messages_of(values)) is None or messages.shape != cells.picked_shape:
        return None
    return (messages, rows) if _names_many_rows(cells) and isinstance(rows := owned(cells), SharedRows) else None


def scattered(ufunc: np.ufunc, start: Array | None, values: Tensor, cells: Cells) -> Array | None:
    """A new contiguous array: `start`, or zeros, with `values` combined into its cells."""
    if (found := _bound_for(values, cells)) is None:
        return None
    messages, rows = found
    if ufunc is np.add and kernels.can_sum(messages, rows.index):
        result = kernels.summed(messages, rows.index)
    elif ufunc in (np.maximum, np.minimum) and start is not None and not (messages.partner or messages.ties):
        result = kernels.extremes(messages, rows.index, ufunc is np.maximum)
        unnamed = np.flatnonzero(rows.index.counts == 0)
        result[unnamed] = start[unnamed]
    else:
        return None
    return result if start is None else map_arrays(ufunc, (start, result), result.dtype, result)


def ties_of(values: Tensor, extremes: Tensor, cells: Cells) -> Ties | None:
    if (found := _bound_for(values, cells)) is None or found[0].partner or found[0].ties:
        return None
    return Ties(found[0], Gather.from_copy(extremes._array, found[1].index))


def shares_at(ties: Ties, shares: Tensor) -> Tensor:
    """Each message's share of its target's gradient, where it ties for the extreme. `shares` is the caller's own."""
    return defer(Messages(Gather(np.ascontiguousarray(shares._array), ties.extremes.at), ties=ties), shares.dtype)
