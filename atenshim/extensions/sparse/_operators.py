"""`ops.torch_sparse`, which PyG calls directly."""

from __future__ import annotations

from atenshim import Tensor
from atenshim.extensions._registration import define_ops
from atenshim.extensions._walks import walks
from atenshim.extensions.sparse import _graph_samplers, _sampling, storage
from atenshim.extensions.sparse.matmul import spmm_max, spmm_mean, spmm_min, spmm_sum
from atenshim.extensions.sparse.tensor import SparseTensor


def _matrix(rowptr: Tensor, col: Tensor, value: Tensor | None, mat: Tensor) -> SparseTensor:
    return SparseTensor(None, rowptr, col, value, (None, mat.size(-2)), is_sorted=True, trust_data=True)


_CSR = "Tensor rowptr, Tensor col"
_FOR_BACKWARD = "Tensor? colptr, Tensor? csr2csc"  # these, `row` and `rowcount` follow from the rest
_TENSORS = "Dict(str, Tensor)"
_TYPED_GRAPH = f"{_TENSORS} colptr_dict, {_TENSORS} row_dict, {_TENSORS} input_node_dict"
_TYPED_SAMPLE = f"({_TENSORS}, {_TENSORS}, {_TENSORS}, {_TENSORS})"

define_ops(
    "torch_sparse",
    {
        "ind2ptr(Tensor ind, int M) -> Tensor": storage.ind2ptr,
        "ptr2ind(Tensor ptr, int E) -> Tensor": storage.ptr2ind,
        f"spmm_sum(Tensor? row, {_CSR}, Tensor? value, {_FOR_BACKWARD}, Tensor mat) -> Tensor": (
            lambda _row, rowptr, col, value, *rest: spmm_sum(_matrix(rowptr, col, value, rest[-1]), rest[-1])
        ),
        f"spmm_mean(Tensor? row, {_CSR}, Tensor? value, Tensor? rowcount, {_FOR_BACKWARD}, Tensor mat) -> Tensor": (
            lambda _row, rowptr, col, value, *rest: spmm_mean(_matrix(rowptr, col, value, rest[-1]), rest[-1])
        ),
        f"spmm_min({_CSR}, Tensor? value, Tensor mat) -> (Tensor, Tensor)": lambda *args: spmm_min(
            _matrix(*args), args[-1]
        ),
        f"spmm_max({_CSR}, Tensor? value, Tensor mat) -> (Tensor, Tensor)": lambda *args: spmm_max(
            _matrix(*args), args[-1]
        ),
        f"random_walk({_CSR}, Tensor start, int walk_length) -> Tensor": lambda *args: walks(*args)[0],
        f"sample_adj({_CSR}, Tensor idx, int num_neighbors, bool replace) -> (Tensor, Tensor, Tensor, Tensor)": (
            _sampling.sample_rows
        ),
        "neighbor_sample(Tensor colptr, Tensor row, Tensor input_node, int[] num_neighbors, bool replace,"
        " bool directed) -> (Tensor, Tensor, Tensor, Tensor)": _graph_samplers.neighbor_sample,
        f"hetero_neighbor_sample(str[] node_types, (str, str, str)[] edge_types, {_TYPED_GRAPH},"
        f" Dict(str, int[]) num_neighbors_dict, int num_hops, bool replace, bool directed) -> {_TYPED_SAMPLE}": (
            _graph_samplers.hetero_neighbor_sample
        ),
        f"hgt_sample({_TYPED_GRAPH}, Dict(str, int[]) num_samples_dict, int num_hops) -> {_TYPED_SAMPLE}": (
            _graph_samplers.hgt_sample
        ),
        f"ego_k_hop_sample_adj({_CSR}, Tensor idx, int depth, int num_neighbors, bool replace)"
        " -> (Tensor, Tensor, Tensor, Tensor, Tensor, Tensor)": _graph_samplers.ego_k_hop_sample_adj,
        f"partition({_CSR}, Tensor? value, int num_parts, bool recursive) -> Tensor": _sampling.partition,
    },
)
