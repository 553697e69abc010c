"""Graphs given as edge lists."""

from __future__ import annotations

import numpy as np

from atenshim import Tensor
from atenshim.extensions import _matching
from atenshim.extensions._graph import Graph, draw, seeded_generator
from atenshim.extensions._indices import extent, indices, long_tensor
from atenshim.extensions._walks import walks
from atenshim.extensions.sparse.storage import SparseStorage


def graclus_cluster(row: Tensor, col: Tensor, weight: Tensor | None = None, num_nodes: int | None = None) -> Tensor:
    """In random order, pair each free node with its heaviest free neighbour. A cluster has its lower node's number."""
    nodes = extent(row, col) if num_nodes is None else num_nodes
    graph = SparseStorage(row=row, col=col, value=weight, sparse_sizes=(nodes, nodes))
    return _matching.graclus_cluster(graph.rowptr(), graph.col(), graph.value())


def random_walk(
    row: Tensor,
    col: Tensor,
    start: Tensor,
    walk_length: int,
    p: float = 1,
    q: float = 1,
    coalesced: bool = True,
    num_nodes: int | None = None,
    return_edge_indices: bool = False,
) -> Tensor | tuple[Tensor, Tensor]:
    """node2vec's walks from each of `start`. `coalesced` sorts the edges first, and edge numbers follow that order."""
    size = extent(row, col, start) if num_nodes is None else num_nodes
    graph = SparseStorage(row=row, col=col, sparse_sizes=(size, size), is_sorted=not coalesced)
    nodes, edges = walks(graph.rowptr(), graph.col(), start, walk_length, p, q)
    return (nodes, edges) if return_edge_indices else nodes


def neighbor_sampler(start: Tensor, rowptr: Tensor, size: float) -> Tensor:
    """Distinct edges of each of `start`: up to `size` of them for an int, and that share of them for a float."""
    if size <= 0:
        raise ValueError(f"size must be positive, but is {size}")
    graph = Graph(rowptr, rowptr.new_zeros(()).expand(max(extent(rowptr[-1:]) - 1, 0)))  # targets are never read
    spans = graph.spans(indices("start", start, graph.nodes))
    counts = np.ceil(size * spans.lengths).astype(np.int64) if isinstance(size, float) else size
    return long_tensor(draw(spans, counts, False, seeded_generator()).edges)
