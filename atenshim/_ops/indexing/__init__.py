"""Reading and writing the cells that an index or a mask names."""

from atenshim._ops.indexing import (
    gathering,
    gradient_ops,
    index_formats,
    indexing,
    scattering,
    segments,
)
