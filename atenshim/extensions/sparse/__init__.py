"""torch_sparse's interface: SparseTensor, its functions, and those that work on bare edge lists."""

from atenshim._core.registry import publish as _publish
from atenshim.extensions.sparse import _operators  # noqa: F401 - defines ops.torch_sparse
from atenshim.extensions.sparse._arithmetic import (
    add,
    add_,
    add_nnz,
    add_nnz_,
    max,
    mean,
    min,
    mul,
    mul_,
    mul_nnz,
    mul_nnz_,
    reduction,
    sum,
)
from atenshim.extensions.sparse._edge_lists import (
    coalesce,
    eye,
    from_scipy,
    from_torch_sparse,
    spadd,
    spmm,
    spspmm,
    to_scipy,
    to_torch_sparse,
    transpose,
)
from atenshim.extensions.sparse._joining import cat
from atenshim.extensions.sparse._sampling import partition, random_walk, saint_subgraph, sample, sample_adj
from atenshim.extensions.sparse._selection import (
    __narrow_diag__,
    index_select,
    index_select_nnz,
    masked_select,
    masked_select_nnz,
    narrow,
    permute,
    reverse_cuthill_mckee,
    select,
    t,
)
from atenshim.extensions.sparse.diag import fill_diag, get_diag, remove_diag, set_diag
from atenshim.extensions.sparse.matmul import matmul
from atenshim.extensions.sparse.storage import SparseStorage
from atenshim.extensions.sparse.tensor import SparseTensor

__version__ = "0.6.18"

__all__ = [
    "SparseStorage", "SparseTensor", "__narrow_diag__", "add", "add_", "add_nnz", "add_nnz_", "cat", "coalesce", "eye",
    "fill_diag", "from_scipy", "from_torch_sparse", "get_diag", "index_select", "index_select_nnz", "masked_select",
    "masked_select_nnz", "matmul", "max", "mean", "min", "mul", "mul_", "mul_nnz", "mul_nnz_", "narrow", "partition",
    "permute", "random_walk", "reduction", "remove_diag", "reverse_cuthill_mckee", "saint_subgraph", "sample",
    "sample_adj", "select", "set_diag", "spadd", "spmm", "spspmm", "sum", "t", "to_scipy", "to_torch_sparse",
    "transpose",
]  # fmt: skip

_publish(globals())
