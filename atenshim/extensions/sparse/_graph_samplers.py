"""The samplers behind PyG's loaders, with torch_sparse's signatures. Graphs come in CSC form."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from atenshim import Tensor
from atenshim._kernels.arrays import Array
from atenshim.extensions._graph import Graph, positions_in, seeded_generator
from atenshim.extensions._indices import long_tensor, pointers_of
from atenshim.extensions._neighborhoods import Neighborhoods, Relation, relation_name

Tensors = dict[str, Tensor]


def neighbor_sample(
    colptr: Tensor, row: Tensor, input_node: Tensor, num_neighbors: list[int], replace: bool, directed: bool
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The nodes reached, and the sampled edges' sources, targets and numbers. Undirected, all edges among them."""
    relation, sample = Relation(Graph(colptr, row), num_neighbors), Neighborhoods([""], {"": input_node})
    sample.grow([relation], replace)
    if not directed:
        sample.induce([relation])
    targets, sources, edges = relation.sampled()
    return sample.nodes(), sources, targets, edges


def _by_type(sample: Neighborhoods, relations: Mapping[str, Relation]) -> tuple[Tensors, Tensors, Tensors, Tensors]:
    sampled = {name: relation.sampled() for name, relation in relations.items()}
    targets, sources, edges = ({name: parts[which] for name, parts in sampled.items()} for which in range(3))
    return {kind: sample.nodes(kind) for kind in sample.keys}, sources, targets, edges


def hetero_neighbor_sample(
    node_types: list[str],
    edge_types: Sequence[tuple[str, str, str]],
    colptr_dict: Tensors,
    row_dict: Tensors,
    input_node_dict: Tensors,
    num_neighbors_dict: dict[str, list[int]],
    num_hops: int,
    replace: bool,
    directed: bool,
) -> tuple[Tensors, Tensors, Tensors, Tensors]:
    """`neighbor_sample` with a dict by node or edge type in place of each tensor."""
    sample, relations = Neighborhoods(node_types, input_node_dict), {}
    for source, label, target in edge_types:
        name = relation_name((source, label, target))
        graph = Graph(colptr_dict[name], row_dict[name])
        relations[name] = Relation(graph, num_neighbors_dict[name][:num_hops], target, source)
    sample.grow(list(relations.values()), replace)
    if not directed:
        sample.induce(list(relations.values()))
    return _by_type(sample, relations)


def hgt_sample(
    colptr_dict: Tensors,
    row_dict: Tensors,
    input_node_dict: Tensors,
    num_samples_dict: dict[str, list[int]],
    num_hops: int,
) -> tuple[Tensors, Tensors, Tensors, Tensors]:
    """The Heterogeneous Graph Transformer's sampler: a set number of nodes of each type in each hop.

    Every sampled node shares out a budget of 1 among its neighbours of a relation, and a candidate's chance follows the
    square of what it has received.
    """
    sample, random = Neighborhoods(list(num_samples_dict), input_node_dict), seeded_generator()
    relations = {}
    for name in colptr_dict:
        source, *_, target = name.split("__")
        relations[name] = Relation(Graph(colptr_dict[name], row_dict[name]), (), target, source)
    for hop in range(num_hops):
        budgets = {kind: _budget(sample, kind, list(relations.values())) for kind in sample.keys}
        for kind, (candidates, budget) in budgets.items():
            finish = random.exponential(size=len(budget)) / budget**2
            chosen = candidates[finish.argsort()[: num_samples_dict[kind][hop]]]
            sample.keys[kind] = np.concatenate([sample.keys[kind], chosen])
    sample.induce(list(relations.values()))
    return _by_type(sample, relations)


def _budget(sample: Neighborhoods, kind: str, relations: Sequence[Relation]) -> tuple[Array, Array]:
    """The nodes of one type that are next to the sample and not in it, and what each has received."""
    neighbors, shares = [np.empty(0, np.int64)], [np.empty(0)]
    for relation in relations:
        if relation.neighbor == kind:
            picks = relation.graph.spans(sample.keys[relation.owner]).all()
            neighbors.append(relation.graph.neighbors(picks.edges))
            shares.append(1 / picks.counts.repeat(picks.counts))
    candidates, receiver = np.unique(np.concatenate(neighbors), return_inverse=True)
    is_new = positions_in(sample.keys[kind], candidates) < 0
    return candidates[is_new], np.bincount(receiver, np.concatenate(shares))[is_new]


def ego_k_hop_sample_adj(
    rowptr: Tensor, col: Tensor, idx: Tensor, depth: int, num_neighbors: int, replace: bool
) -> tuple[Tensor, ...]:
    """For each of `idx`, the subgraph that its sampled neighbourhood induces, all laid along one diagonal.

    Gives the pointers, the columns, the nodes, the edges' numbers, the subgraphs' boundaries and the roots' positions.
    """
    graph, sample = Graph(rowptr, col), Neighborhoods([""], {"": idx}, disjoint=True)
    sample.grow([Relation(graph, [num_neighbors] * depth)], replace)
    nodes, trees = np.divmod(sample.keys[""], sample.trees)
    order = np.lexsort((nodes, trees))
    nodes, trees, keys = nodes[order], trees[order], sample.keys[""][order]
    picks = graph.spans(nodes).all()
    owners = picks.owners()
    columns = positions_in(keys, graph.neighbors(picks.edges, graph.nodes) * sample.trees + trees[owners])
    inside = columns >= 0
    pointers = pointers_of(np.bincount(owners[inside], minlength=len(nodes)))
    cuts, roots = pointers_of(np.bincount(trees)), np.flatnonzero(order < len(idx))
    return tuple(map(long_tensor, (pointers, columns[inside], nodes, picks.edges[inside], cuts, roots)))
