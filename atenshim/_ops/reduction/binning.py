"""Finding the bins that values fall in, and counting them."""

from __future__ import annotations

import operator
from math import isfinite
from typing import Literal

import numpy as np

from atenshim._core.registry import function, op
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Operand
from atenshim._kernels.arrays import Array
from atenshim._kernels.rows import add_rows_into, upcast_halves
from atenshim._ops.creation.factories import zeros
from atenshim._primitives.checks import check_category
from atenshim._primitives.elementwise import number_as, result_dtype
from atenshim.c10 import ScalarType


def _side(right: bool, side: str | None) -> Literal["left", "right"]:
    if side not in (None, "left", "right"):
        raise RuntimeError(f"searchsorted() has the sides 'left' and 'right', and no {side!r}")
    if right and side == "left":
        raise RuntimeError("searchsorted(): side='left' contradicts right=True")
    return "right" if right or side == "right" else "left"


def _sorted_by(sequence: Array, sorter: Tensor) -> Array:
    if sorter.dtype is not ScalarType.Long or sorter._shape != sequence.shape:
        raise RuntimeError(
            f"searchsorted(): sorter must be a long tensor of size {list(sequence.shape)}, "
            f"but is {sorter.dtype} of size {list(sorter.shape)}"
        )
    if ((sorter < 0) | (sorter >= sequence.shape[-1])).any():
        raise RuntimeError(f"searchsorted(): sorter names a position outside the {sequence.shape[-1]} boundaries")
    return np.take_along_axis(sequence, sorter._array, -1)


@function(overloads="Tensor Scalar Tensor_out Scalar_out")
def searchsorted(
    sorted_sequence: Tensor,
    input: Operand,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each value would be inserted to keep the last dim sorted: before its equals, or after with `right`."""
    dtype, towards = result_dtype(sorted_sequence, input), _side(right, side)
    check_category("searchsorted", dtype, "bif")
    sequence = upcast_halves(sorted_sequence._array.astype(dtype.numpy, copy=False))
    values = upcast_halves(
        input._array.astype(dtype.numpy, copy=False) if isinstance(input, Tensor) else number_as(input, dtype)
    )
    batch = sequence.shape[:-1]
    if not sequence.ndim or (batch and values.shape[:-1] != batch):
        raise RuntimeError(
            f"searchsorted(): boundaries of size {list(sequence.shape)} are neither 1-D nor one row for each row "
            f"of values of size {list(values.shape)}"
        )
    if sorter is not None:
        sequence = _sorted_by(sequence, sorter)
    result = np.empty(values.shape, np.int32 if out_int32 else np.int64)
    for lane in np.ndindex(batch):
        result[lane] = sequence[lane].searchsorted(values[lane], towards)
    return wrap(result)


@function(overloads="Tensor Scalar Tensor_out Scalar_out")
def bucketize(input: Operand, boundaries: Tensor, *, out_int32: bool = False, right: bool = False) -> Tensor:
    """The number of each element's bucket, between rising `boundaries`. `right` sends ties to the later one."""
    if boundaries.ndim != 1:
        raise RuntimeError(f"bucketize() takes 1-D boundaries, and these have {boundaries.ndim} dims")
    return searchsorted(boundaries, input, out_int32=out_int32, right=right)


@op
def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2 and on occurs in a vector, or the sum of its `weights`."""
    check_category("bincount", input.dtype, "i")
    bins = input._array
    if bins.ndim != 1 or bins.min(initial=0) < 0:
        raise RuntimeError("bincount() counts a 1-D tensor of integers, none of them negative")
    if operator.index(minlength) < 0:
        raise RuntimeError(f"bincount(): minlength should be >= 0, but is {minlength}")
    if weights is None or not len(bins):
        weights = None
    elif weights._shape != bins.shape:
        raise RuntimeError(f"bincount(): weights of size {list(weights.shape)} do not suit {len(bins)} elements")
    elif weights.dtype is not ScalarType.Float:
        weights = weights.to(ScalarType.Double)
    length = max(int(bins.max()) + 1 if len(bins) else 0, minlength)
    totals = zeros(length, dtype=ScalarType.Long if weights is None else weights.dtype)
    if weights is None:
        return totals.copy_(wrap(np.bincount(bins.astype(np.intp, copy=False), minlength=length)))
    add_rows_into(totals._array, bins.astype(np.intp, copy=False), weights._array)
    return totals


@op
def histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    """Counts in equal bins from `min` to `max`, or over the data's own range if those two are equal."""
    check_category("histc", input.dtype, "if")
    if operator.index(bins) < 1:
        raise RuntimeError(f"histc(): bins must be > 0, but is {bins}")
    values = input.detach().to(result_dtype(input, 1.0).opmath)._array.reshape(-1)
    low, high = (float(values.min()), float(values.max())) if min == max and values.size else (min, max)
    if low == high:
        low, high = low - 1, high + 1
    if not (isfinite(low) and isfinite(high) and low < high):
        raise RuntimeError(f"histc(): the range must be finite and increasing, but is [{low}, {high}]")
    start, stop = np.array([low, high], values.dtype)
    places = (values[(values >= start) & (values <= stop)] - start) * bins / (stop - start)
    return bincount(wrap(places.astype(np.int64).clip(0, bins - 1)), minlength=bins).to(input.dtype)
