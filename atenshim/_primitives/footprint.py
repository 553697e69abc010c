"""The size of a tensor's data."""

from atenshim._core.tensor import Tensor
from atenshim._primitives.meta import components, described
from atenshim.c10 import Layout


def stored_bytes(input: Tensor) -> int:
    """Of the values and the index tensors, which are not built for this."""
    if input.layout is Layout.Strided:
        return input.nbytes
    return sum(part.nbytes for part in components(described(input, input.dtype)))
