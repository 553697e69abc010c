"""The size of a tensor's data."""

from math import prod

from atenshim._core.tensor import Tensor
from atenshim._pattern.pattern import Compressed


def stored_bytes(input: Tensor) -> int:
    """Of the values and the index tensors, which are not built for this."""
    if (storage := input._sparse) is None:
        return input.nbytes
    pattern = storage.pattern
    if isinstance(pattern, Compressed):
        count = prod(pattern.shape[:-2]) * (pattern.lines + 1 + pattern.nnz)
    else:
        count = len(pattern.shape) * pattern.nnz
    return storage.values.nbytes + count * pattern.index_dtype.itemsize
