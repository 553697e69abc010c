"""The size of a tensor's data."""

from atenshim._core.tensor import Tensor
from atenshim._primitives.footprint import stored_bytes
from atenshim.memory._offload import OffloadedSparse, require_tensor


def nbytes(input: Tensor) -> int:
    """The bytes of the tensors that `sparse.components` gives, whether or not they are in memory."""
    storage = require_tensor(input)._sparse
    return stored_bytes(storage.description if isinstance(storage, OffloadedSparse) else input)
