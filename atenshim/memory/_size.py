"""The size of a tensor's data."""

from atenshim._core.tensor import Tensor
from atenshim._ops.meta import components, described
from atenshim.c10 import Layout
from atenshim.memory._offload import OffloadedSparse, require_tensor


def nbytes(input: Tensor) -> int:
    """The bytes of the tensors that `sparse.components` gives, whether or not they are in memory."""
    if require_tensor(input).layout is Layout.Strided:
        return input.nbytes
    storage = input._sparse
    description = storage.description if isinstance(storage, OffloadedSparse) else described(input, input.dtype)
    return sum(part.nbytes for part in components(description))
