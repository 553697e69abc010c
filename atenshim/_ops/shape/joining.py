"""Joining tensors along a dim."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate

import numpy as np

from atenshim._core.arguments import wrap_dim
from atenshim._core.derivative import is_recorded, record, recorded_as
from atenshim._core.graph import Gradients
from atenshim._core.registry import function
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import aligned_empty
from atenshim._kernels.tuning import QUICK_CAT_UP_TO
from atenshim._ops.shape.reshaping import atleast
from atenshim.c10 import ScalarType, promote_types
from atenshim.c10.limits import check_shape


def check_some(op_name: str, tensors: Sequence[Tensor]) -> None:
    if not tensors:
        raise (ValueError if op_name == "cat" else RuntimeError)(f"{op_name}(): the list of tensors is empty")


def common_dtype(tensors: Sequence[Tensor]) -> ScalarType:
    return reduce(promote_types, [tensor.dtype for tensor in tensors])


def joined_shape(tensors: Sequence[Tensor], dim: int) -> tuple[list[Tensor], int, tuple[int, ...]]:
    """The tensors that take part in `cat`, its dim and its shape. One of size (0,) passes for any empty tensor."""
    check_some("cat", tensors)
    if not all(tensor.ndim for tensor in tensors):
        raise RuntimeError("zero-dimensional tensor cannot be concatenated; use stack()")
    parts = [tensor for tensor in tensors if tensor._shape != (0,)]
    if not parts:
        return list(tensors), 0, (0,)
    first = parts[0]._shape
    dim, total = wrap_dim(dim, len(first)), 0
    before, after = first[:dim], first[dim + 1 :]
    for part in parts:
        shape = part._shape
        if len(shape) != len(first) or shape[:dim] != before or shape[dim + 1 :] != after:
            raise RuntimeError(f"cat(): tensors of sizes {list(first)} and {list(shape)} differ in more than dim {dim}")
        total += shape[dim]
    check_shape(joined := (*before, total, *after))
    return parts, dim, joined


def _small_cat(tensors: Sequence[Tensor], dim: int) -> Tensor | None:
    """The usual small call, with NumPy doing the checks. None where there is more to do, or an error to word."""
    if type(tensors) not in (list, tuple) or not tensors:
        return None
    arrays = [tensor._array for tensor in tensors if type(tensor) is Tensor and not tensor._tracked]
    if len(arrays) < len(tensors) or arrays[0].size * len(arrays) > QUICK_CAT_UP_TO:
        return None
    try:
        return wrap(np.ascontiguousarray(np.concatenate(arrays, dim, casting="no")))
    except (TypeError, ValueError, OverflowError):
        return None


@function(aliases="concat concatenate")
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors end to end along a dim that they have."""
    if type(dim) is int and (quick := _small_cat(tensors, dim)) is not None:
        return quick
    parts, dim, shape = joined_shape(tensors, dim)
    result = wrap(aligned_empty(shape, common_dtype(tensors).numpy))
    np.concatenate([part._array for part in parts], dim, out=result._array, casting="unsafe")
    if is_recorded(tensors):
        lengths = [None if tensor._shape == (0,) else tensor._shape[dim] for tensor in tensors]
        starts = list(accumulate((length or 0 for length in lengths), initial=0))

        def backward(grads: Gradients, wanted: Sequence[bool]) -> Gradients:
            g = grads[0]
            assert g is not None
            return [
                None if not want else g.new_zeros(0) if length is None else g.narrow(dim, start, length)
                for want, start, length in zip(wanted, starts, lengths, strict=False)
            ]

        record("CatBackward0", tensors, [result], backward).holds_tensors = False
    return result


@function
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors of one shape along a new dim."""
    check_some("stack", tensors)
    shape = tensors[0]._shape
    dim = wrap_dim(dim, len(shape) + 1)
    for position, tensor in enumerate(tensors):
        if tensor._shape != shape:
            raise RuntimeError(
                f"stack() takes tensors of one size, but the first has {list(shape)} and number {position} has "
                f"{list(tensor.shape)}"
            )
    return recorded_as("stack", cat([tensor.unsqueeze(dim) for tensor in tensors], dim))


@function
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join along dim 1, or end to end if the tensors are vectors."""
    check_some("hstack", tensors)
    return cat([atleast(tensor, 1) for tensor in tensors], int(tensors[0].ndim > 1))


@function(aliases="row_stack")
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join along dim 0, taking vectors as rows."""
    check_some("vstack", tensors)
    return cat([atleast(tensor, 2) for tensor in tensors])


@function
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join along dim 2, after `atleast_3d`."""
    check_some("dstack", tensors)
    return cat([atleast(tensor, 3) for tensor in tensors], 2)


@function
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Join along dim 1, taking vectors as columns."""
    check_some("column_stack", tensors)
    return cat([tensor if tensor.ndim > 1 else tensor.reshape(tensor.numel(), 1) for tensor in tensors], 1)
