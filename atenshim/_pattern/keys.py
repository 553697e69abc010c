"""Coordinates as one integer each, in row-major order. A tensor's cells always fit in int64."""

from collections.abc import Sequence
from math import prod

import numpy as np

from atenshim._kernels.arrays import Array, index_type


def ravel(coords: Sequence[Array], shape: Sequence[int], count: int) -> Array:
    """May return one of the inputs, so the result is never written to."""
    if len(coords) < 2:
        return coords[0] if coords else np.zeros(count, np.int32)
    keys = coords[0].astype(index_type(prod(filter(None, shape))))
    for coord, size in zip(coords[1:], shape[1:], strict=True):
        keys *= size
        keys += coord
    return keys


def unravel(keys: Array, shape: Sequence[int]) -> tuple[Array, ...]:
    if not shape:
        return ()
    keys, coords = keys.astype(np.promote_types(keys.dtype, index_type(max(shape))), copy=False), []
    for size in reversed(shape[1:]):
        quotient = keys // max(size, 1)  # NumPy vectorises division by a scalar, but not divmod
        coords.append((keys - quotient * size).astype(index_type(size), copy=False))
        keys = quotient
    return keys.astype(index_type(shape[0]), copy=False), *reversed(coords)
