"""Padding a sparse tensor."""

from __future__ import annotations

import numpy as np

from atenshim._core.registry import sparse_kernel
from atenshim._core.tensor import Tensor
from atenshim._core.types import Number, Shape
from atenshim._ops.shape.rearranging import constant_pad_nd, cropped
from atenshim._pattern.pattern import Coo
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.entries import Entries, assemble_like, entries
from atenshim.c10.limits import check_shape


@sparse_kernel(constant_pad_nd)
def _constant_pad_nd(input: Tensor, pad: Shape, value: Number = 0) -> Tensor:
    if value != 0:
        return constant_pad_nd(dense_result(input, "padding with a value other than 0"), pad, value)
    kept, shape, starts = cropped(input, pad)
    check_shape(shape)
    pattern, values = entries(kept).scalars()
    coords = [coord + np.int64(start) for coord, start in zip(pattern.coords, starts, strict=True)]
    return assemble_like(Entries(Coo(shape, coords, pattern.count, pattern.is_row_major), values), input)
