"""The sparse identity matrix."""

import numpy as np

from atenshim._core.tensor import wrap
from atenshim._kernels.arrays import index_type
from atenshim._pattern.pattern import Coo
from atenshim._primitives.entries import Entries
from atenshim.c10 import ScalarType
from atenshim.c10.limits import check_implicit_dense, check_shape


def identity_entries(dtype: ScalarType, rows: int, columns: int | None = None) -> Entries:
    """Ones along the diagonal."""
    check_shape(shape := (rows, rows if columns is None else columns))
    check_implicit_dense((min(shape),), "the diagonal of this identity", "store only the part of it that is needed")
    steps = np.arange(min(shape), dtype=index_type(min(shape)))
    return Entries(Coo(shape, (steps, steps), len(steps), coalesced=True), wrap(np.ones(len(steps), dtype.numpy)))
