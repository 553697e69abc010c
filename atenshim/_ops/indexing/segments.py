"""Reducing runs of consecutive slices."""

from __future__ import annotations

import numpy as np

from atenshim._core.arguments import wrap_dim
from atenshim._core.derivative import recorded_as
from atenshim._core.registry import function
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Number
from atenshim._kernels.arrays import Array
from atenshim._kernels.cells import Cells
from atenshim._ops.indexing.scattering import checked_reduction
from atenshim._primitives.cells import REDUCTIONS, Update, identity
from atenshim._primitives.index_checks import index_array


def _segments(
    shape: tuple[int, ...], lengths: Tensor | None, offsets: Tensor | None, unsafe: bool
) -> tuple[Array, Array]:
    """Where each segment starts along the last dim of `shape`, and its length."""
    if (given := lengths if offsets is None else offsets) is None:
        raise RuntimeError("segment_reduce() needs lengths or offsets, to know the segments")
    array = index_array("segment_reduce", given).astype(np.int64)
    if array.ndim != len(shape) or array.shape[:-1] != shape[:-1]:
        raise RuntimeError(
            f"segment_reduce(): lengths or offsets of size {list(array.shape)} must match data's dims "
            f"{list(shape[:-1])} before the axis, and have one more"
        )
    starts, counts = (array.cumsum(-1) - array, array) if offsets is None else (array[..., :-1], np.diff(array))
    if (array < 0).any() or (array > shape[-1]).any() or (counts < 0).any() or (starts + counts > shape[-1]).any():
        raise RuntimeError(f"segment_reduce(): every segment must lie within the {shape[-1]} slices along the axis")
    if offsets is None and not unsafe and (counts.sum(-1) != shape[-1]).any():
        raise RuntimeError(f"segment_reduce(): all rows of lengths must sum to {shape[-1]}, the size of the axis")
    return starts, counts


@function(aliases="_segment_reduce")
def segment_reduce(
    data: Tensor,
    reduce: str,
    lengths: Tensor | None = None,
    indices: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: Number | None = None,
) -> Tensor:
    """Reduce consecutive runs along `axis`, which are given by their `lengths` or `offsets`.

    `unsafe` lets the lengths fall short of the axis. They may never reach past it.
    """
    if indices is not None:
        raise RuntimeError("segment_reduce() takes no indices; scatter_reduce() reduces by them")
    if not data.is_floating_point():
        raise NotImplementedError(f"\"segment_reduce\" not implemented for '{data.dtype.name}'")
    reduce = checked_reduction("segment_reduce", data, reduce, REDUCTIONS)
    inner = wrap_dim(axis, data.ndim, scalar_ok=False) + 1
    outer_shape, row_shape = data._shape[:inner], data._shape[inner:]
    starts, counts = _segments(outer_shape, lengths, offsets, unsafe)

    rows, sizes = data.flatten(0, inner - 1).to(data.dtype.opmath), counts.reshape(-1)
    segment_of = np.arange(len(sizes)).repeat(sizes)
    if len(segment_of) < len(rows):  # some rows are in no segment
        batch_starts = np.arange(len(sizes)) // max(counts.shape[-1], 1) * outer_shape[-1]
        skipped = starts.reshape(-1) + batch_starts - (sizes.cumsum() - sizes)
        rows = rows[wrap(np.arange(len(segment_of)) + skipped[segment_of])]
    start = rows.new_full((len(sizes), *row_shape), wrap(identity(reduce, rows.dtype)) if initial is None else initial)
    result = Update(start, Cells(start._shape, (0,), (segment_of,)), rows, reduce.replace("mean", "sum")).result()
    if reduce == "mean":  # of nothing it is NaN, or else `initial`
        divisors = sizes if initial is None else np.maximum(sizes, 1)
        result = result / wrap(divisors.reshape(-1, *[1] * len(row_shape)))
    return recorded_as("segment_reduce", result.to(data.dtype).reshape(counts.shape + row_shape))
