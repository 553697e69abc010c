"""Whether any or all elements are non-zero, and how many are."""

from __future__ import annotations

import numpy as np

from atenshim._core.arguments import wrap_dims
from atenshim._core.registry import op
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Dims
from atenshim._kernels.arrays import Array
from atenshim._kernels.reductions import reduce
from atenshim.c10 import ScalarType


def _truths(input: Tensor) -> Array:
    return input._array.astype(bool, copy=False)


def _combined(ufunc: np.ufunc, input: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    dims = () if isinstance(dim, tuple | list) and not dim else wrap_dims(dim, input.ndim)
    result = reduce(ufunc, _truths(input), dims, np.dtype(bool), keepdim)
    return wrap(result.view(np.uint8) if input.dtype is ScalarType.Byte else result)


@op(overloads="default dim dims out dims_out all_out")
def any(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Whether some element is nonzero, over `dim` or among all."""
    return _combined(np.logical_or, input, dim, keepdim)


@op(overloads="default dim dims out dims_out all_out")
def all(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Whether every element is nonzero, over `dim` or among all."""
    return _combined(np.logical_and, input, dim, keepdim)


@op(overloads="default dim_IntList out dim_IntList_out")
def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    """How many elements differ from zero, over `dim` or among all. Stored zeros do not count."""
    if dim is None:
        return wrap(np.asarray(np.count_nonzero(_truths(input)), np.int64))
    return wrap(_truths(input)).sum(dim)
