"""`pyg_lib.sampler`: neighbourhoods, subgraphs and walks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from atenshim import Tensor
from atenshim._kernels.arrays import Array
from atenshim.c10 import TORCH_CHECK
from atenshim.extensions._graph import Graph
from atenshim.extensions._indices import indices, long_tensor, pointers_of
from atenshim.extensions._neighborhoods import Neighborhoods, Relation
from atenshim.extensions._walks import walks

EdgeType = tuple[str, str, str]
Key = TypeVar("Key")


def _deadlines(seeds: Mapping[str, Tensor], node_time: Mapping[str, Tensor], seed_time: Mapping[str, Tensor]) -> Array:
    """The time of each seed, in the order of their trees."""
    times = []
    for kind, seed in seeds.items():
        if kind in seed_time:
            TORCH_CHECK(seed_time[kind].shape == seed.shape, f"seed_time needs one time for each of {len(seed)} seeds")
            times.append(seed_time[kind]._array)
        else:
            TORCH_CHECK(kind in node_time, "temporal sampling needs seed_time for seeds that have no node_time")
            times.append(node_time[kind]._array[indices("seed", seed, len(node_time[kind]))])
    return np.concatenate(times)


def sample_typed(
    node_types: Sequence[str],
    edge_types: Mapping[Key, Sequence[str]],
    rowptr: Mapping[Key, Tensor],
    col: Mapping[Key, Tensor],
    seeds: Mapping[str, Tensor],
    num_neighbors: Mapping[Key, Sequence[int]],
    node_time: Mapping[str, Tensor] | None,
    edge_time: Mapping[Key, Tensor] | None,
    seed_time: Mapping[str, Tensor] | None,
    edge_weight: Mapping[Key, Tensor] | None,
    csc: bool,
    replace: bool,
    directed: bool,
    disjoint: bool,
    temporal_strategy: str,
    return_edge_id: bool,
) -> tuple[Any, ...]:
    """`hetero_neighbor_sample`, where `edge_types` says which type each key of the dicts stands for."""
    is_timed = bool(node_time or edge_time)
    TORCH_CHECK(
        temporal_strategy in ("uniform", "last"), f"temporal_strategy {temporal_strategy!r} is not uniform or last"
    )
    TORCH_CHECK(not (node_time and edge_time), "only one of node_time and edge_time can be given")
    TORCH_CHECK(disjoint or not is_timed, "temporal sampling needs disjoint=True")
    TORCH_CHECK(is_timed or not seed_time, "seed_time needs node_time or edge_time to compare with")
    TORCH_CHECK(directed or not disjoint, "disjoint sampling needs directed=True")
    node_time, edge_time, edge_weight, relations = node_time or {}, edge_time or {}, edge_weight or {}, {}
    for key, (source, _, target) in edge_types.items():
        owner, neighbor = (target, source) if csc else (source, target)
        extras = edge_weight.get(key), edge_time.get(key), node_time.get(neighbor)
        relations[key] = Relation(Graph(rowptr[key], col[key]), num_neighbors[key], owner, neighbor, *extras)

    sample = Neighborhoods(node_types, seeds, disjoint)
    deadlines = _deadlines(seeds, node_time, seed_time or {}) if is_timed else None
    sample.grow(list(relations.values()), replace, deadlines, temporal_strategy == "last")
    if not directed:
        sample.induce(list(relations.values()))

    dtype = next(iter(seeds.values())).dtype if seeds else None
    sampled = {key: [part.to(dtype) for part in relation.sampled()] for key, relation in relations.items()}
    owners, neighbors, edges = ({key: parts[which] for key, parts in sampled.items()} for which in range(3))
    nodes = {kind: (sample.trees_and_nodes(kind) if disjoint else sample.nodes(kind)).to(dtype) for kind in node_types}
    edges_added = {key: [len(hop[0]) for hop in relation.hops] for key, relation in relations.items()}
    rows, columns = (neighbors, owners) if csc else (owners, neighbors)
    return rows, columns, nodes, edges if return_edge_id else None, sample.added, edges_added


def neighbor_sample(
    rowptr: Tensor,
    col: Tensor,
    seed: Tensor,
    num_neighbors: Sequence[int],
    node_time: Tensor | None = None,
    edge_time: Tensor | None = None,
    seed_time: Tensor | None = None,
    edge_weight: Tensor | None = None,
    csc: bool = False,
    replace: bool = False,
    directed: bool = True,
    disjoint: bool = False,
    temporal_strategy: str = "uniform",
    return_edge_id: bool = True,
) -> tuple[Any, ...]:
    """Sample up to `num_neighbors[hop]` edges of each node that the hop before reached, or all of them for -1.

    Gives the edges' rows and columns as positions among the nodes, the nodes with the seeds first, the edges' numbers,
    and how many nodes and edges each hop added. With `disjoint`, each node is a pair of its seed's position and itself.
    With times, only edges no later than their seed count, and each node's edges must be in order of time.
    """
    inputs = rowptr, col, seed, num_neighbors, node_time, edge_time, seed_time, edge_weight
    arguments: list[Any] = [None if given is None else {"": given} for given in inputs]
    arguments += csc, replace, directed, disjoint, temporal_strategy, return_edge_id
    results = sample_typed([""], {"": ("", "", "")}, *arguments)  # one nameless type of node, and one of edge
    return tuple(None if result is None else result[""] for result in results)


def hetero_neighbor_sample(
    rowptr_dict: Mapping[EdgeType, Tensor],
    col_dict: Mapping[EdgeType, Tensor],
    seed_dict: Mapping[str, Tensor],
    num_neighbors_dict: Mapping[EdgeType, Sequence[int]],
    node_time_dict: Mapping[str, Tensor] | None = None,
    edge_time_dict: Mapping[EdgeType, Tensor] | None = None,
    seed_time_dict: Mapping[str, Tensor] | None = None,
    edge_weight_dict: Mapping[EdgeType, Tensor] | None = None,
    csc: bool = False,
    replace: bool = False,
    directed: bool = True,
    disjoint: bool = False,
    temporal_strategy: str = "uniform",
    return_edge_id: bool = True,
) -> tuple[Any, ...]:
    """`neighbor_sample` with a dict by node or edge type in place of each tensor and list."""
    node_types = list(dict.fromkeys([*seed_dict, *(kind for edge_type in rowptr_dict for kind in edge_type[::2])]))
    graph = node_types, {edge_type: edge_type for edge_type in rowptr_dict}, rowptr_dict, col_dict
    extras = node_time_dict, edge_time_dict, seed_time_dict, edge_weight_dict
    flags: tuple[Any, ...] = csc, replace, directed, disjoint, temporal_strategy, return_edge_id
    return sample_typed(*graph, seed_dict, num_neighbors_dict, *extras, *flags)


def subgraph(
    rowptr: Tensor, col: Tensor, nodes: Tensor, return_edge_id: bool = True
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The pointers, the columns and the edges' numbers of the subgraph that `nodes` induce."""
    graph = Graph(rowptr, col)
    members = indices("nodes", nodes, graph.nodes)
    rows, columns, edges = graph.induced(members, members)
    pointers = pointers_of(np.bincount(rows, minlength=len(members)))
    return long_tensor(pointers), long_tensor(columns), long_tensor(edges) if return_edge_id else None


def random_walk(rowptr: Tensor, col: Tensor, seed: Tensor, walk_length: int, p: float = 1.0, q: float = 1.0) -> Tensor:
    """node2vec's walk from each of `seed`: a row of `walk_length + 1` nodes."""
    return walks(rowptr, col, seed, walk_length, p, q)[0].to(seed.dtype)
