"""`ops.pyg`, which PyG calls directly."""

from __future__ import annotations

from typing import Any

from atenshim.extensions._neighborhoods import relation_name
from atenshim.extensions._registration import define_ops
from atenshim.extensions.pyg import ops, sampler


def _hetero_neighbor_sample(node_types: list[str], edge_types: list[sampler.EdgeType], *rest: Any) -> tuple[Any, ...]:
    return sampler.sample_typed(node_types, {relation_name(edge_type): edge_type for edge_type in edge_types}, *rest)


_CSR = "Tensor rowptr, Tensor col"
_CLOUDS = "Tensor x, Tensor y, Tensor? ptr_x=None, Tensor? ptr_y=None"
_TENSORS, _COUNTS = "Dict(str, Tensor)", "Dict(str, int[])"
_FLAGS = (
    "bool csc=False, bool replace=False, bool directed=True, bool disjoint=False, str temporal_strategy='uniform', "
    "bool return_edge_id=True"
)
_TYPED_SAMPLE = f"({_TENSORS}, {_TENSORS}, {_TENSORS}, {_TENSORS}?, {_COUNTS}, {_COUNTS})"

define_ops(
    "pyg",
    {
        f"neighbor_sample({_CSR}, Tensor seed, int[] num_neighbors, Tensor? node_time=None, Tensor? edge_time=None,"
        f" Tensor? seed_time=None, Tensor? edge_weight=None, {_FLAGS})"
        " -> (Tensor, Tensor, Tensor, Tensor?, int[], int[])": sampler.neighbor_sample,
        f"hetero_neighbor_sample(str[] node_types, (str, str, str)[] edge_types, {_TENSORS} rowptr_dict,"
        f" {_TENSORS} col_dict, {_TENSORS} seed_dict, {_COUNTS} num_neighbors_dict, {_TENSORS}? node_time_dict=None,"
        f" {_TENSORS}? edge_time_dict=None, {_TENSORS}? seed_time_dict=None, {_TENSORS}? edge_weight_dict=None,"
        f" {_FLAGS}) -> {_TYPED_SAMPLE}": _hetero_neighbor_sample,
        f"subgraph({_CSR}, Tensor nodes, bool return_edge_id) -> (Tensor, Tensor, Tensor?)": sampler.subgraph,
        f"random_walk({_CSR}, Tensor seed, int walk_length, float p, float q) -> Tensor": sampler.random_walk,
        f"knn({_CLOUDS}, int k=1, bool cosine=False, int num_workers=1) -> Tensor": (
            lambda x, y, ptr_x, ptr_y, k, *rest: ops.knn(x, y, k, ptr_x, ptr_y, *rest)
        ),
        f"radius({_CLOUDS}, float r=1.0, int max_num_neighbors=32, int num_workers=1, bool ignore_same_index=False)"
        " -> Tensor": lambda x, y, ptr_x, ptr_y, r, *rest: ops.radius(x, y, r, ptr_x, ptr_y, *rest),
        f"nearest({_CLOUDS}) -> Tensor": ops.nearest,
        "fps(Tensor src, Tensor ptr, float ratio=0.5, bool random_start=True) -> Tensor": ops.fps,
        "grid_cluster(Tensor pos, Tensor size, Tensor? start=None, Tensor? end=None) -> Tensor": ops.grid_cluster,
        f"graclus_cluster({_CSR}, Tensor? weight=None) -> Tensor": ops.graclus_cluster,
        "index_sort(Tensor indices, int? max=None) -> (Tensor, Tensor)": ops.index_sort,
        "softmax_csr(Tensor src, Tensor ptr, int dim=0) -> Tensor": ops.softmax_csr,
        "grouped_matmul(Tensor[] input, Tensor[] other) -> Tensor[]": ops.grouped_matmul,
        "segment_matmul(Tensor input, Tensor ptr, Tensor other) -> Tensor": ops.segment_matmul,
    },
)
