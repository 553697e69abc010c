"""From sparse entries to a strided tensor, within the limits on its size."""

from __future__ import annotations

from math import prod

from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels import rows as kernels
from atenshim._primitives.entries import Entries
from atenshim._primitives.rows import add_rows, place_rows
from atenshim.c10.limits import check_implicit_dense

_ALLOCATION_LIMIT = 2**40  # bytes; NumPy's lazy zeros would otherwise succeed and fail on first touch


def densify(stored: Entries) -> Tensor:
    pattern, values = stored
    shape = (*pattern.shape, *stored.dense_shape)
    try:
        if (size := prod(shape) * values.itemsize) > _ALLOCATION_LIMIT:
            raise MemoryError
        if not values._tracked and pattern.is_canonical:
            return wrap(kernels.place_rows(values._array, pattern.keys, prod(pattern.shape)).reshape(shape))
        scatter = place_rows if pattern.is_canonical else add_rows
        return scatter(values, pattern.keys, prod(pattern.shape)).reshape(shape)
    except MemoryError:
        raise RuntimeError(f"can't allocate memory: {size} bytes for a dense tensor of size {list(shape)}") from None


def dense_result(input: Tensor, what: str) -> Tensor:
    """`to_dense()` for an op whose result is dense in any case."""
    if input._sparse is not None:
        check_implicit_dense(input._shape, what)
    return input.to_dense()
