"""Where tensors keep their data: how much there is, packing it into flat buffers, and moving it to disk."""

from atenshim._core.registry import publish as _publish
from atenshim.memory._flatten import (
    flatten_tensors,
    get_chunk_offset,
    get_flattened_tensors,
    get_fusion_size,
    is_flattened,
)
from atenshim.memory._offload import offload, offload_path
from atenshim.memory._size import nbytes

__all__ = [
    "flatten_tensors",
    "get_chunk_offset",
    "get_flattened_tensors",
    "get_fusion_size",
    "is_flattened",
    "nbytes",
    "offload",
    "offload_path",
]

_publish(globals())
