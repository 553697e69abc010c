"""Sampling from the graph whose adjacency matrix is a SparseTensor."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

import numpy as np

from atenshim import Tensor
from atenshim.extensions._graph import Graph, draw, extended, seeded_generator
from atenshim.extensions._indices import indices, long_tensor, pointers_of
from atenshim.extensions._walks import walks

if TYPE_CHECKING:
    from atenshim.extensions.sparse.tensor import SparseTensor


def _graph(src: SparseTensor) -> Graph:
    return Graph(src.storage.rowptr(), src.storage.col())


def sample(src: SparseTensor, num_neighbors: int, subset: Tensor | None = None) -> Tensor:
    """`num_neighbors` columns of each row in `subset`, drawn with replacement. An empty row gives its own number."""
    graph = _graph(src)
    rows = np.arange(graph.nodes) if subset is None else indices("subset", subset, graph.nodes)
    out = rows[:, None].repeat(num_neighbors, axis=1)
    picks = draw(graph.spans(rows), num_neighbors, True, seeded_generator())
    drawing = np.flatnonzero(picks.counts)
    out[drawing] = graph.neighbors(picks.edges).reshape(len(drawing), num_neighbors)
    return long_tensor(out)


def sample_rows(
    rowptr: Tensor, col: Tensor, idx: Tensor, num_neighbors: int, replace: bool
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """`sample_adj` on bare CSR: the new pointers and columns, the nodes, and the numbers of the edges."""
    graph = Graph(rowptr, col)
    rows = indices("subset", idx, graph.nodes)
    picks = draw(graph.spans(rows), num_neighbors, replace, seeded_generator())
    nodes, columns = extended(rows, graph.neighbors(picks.edges))
    order = (picks.owners() * len(nodes) + columns).argsort()
    pointers, columns, edges = pointers_of(picks.counts), columns[order], picks.edges[order]
    return long_tensor(pointers), long_tensor(columns), long_tensor(nodes), long_tensor(edges)


def sample_adj(
    src: SparseTensor, subset: Tensor, num_neighbors: int, replace: bool = False
) -> tuple[SparseTensor, Tensor]:
    """Up to `num_neighbors` entries of each row in `subset`, or all for -1, and the nodes that the columns now mean."""
    rowptr, col, nodes, edges = sample_rows(src.storage.rowptr(), src.storage.col(), subset, num_neighbors, replace)
    return type(src)(None, rowptr, col, src.storage._values_at(edges), (len(subset), len(nodes)), True, True), nodes


def saint_subgraph(src: SparseTensor, node_idx: Tensor) -> tuple[SparseTensor, Tensor]:
    """The subgraph that `node_idx` induces, and the numbers of its edges."""
    nodes = indices("node_idx", node_idx, src.size(0))
    row, col, edges = map(long_tensor, _graph(src).induced(nodes, nodes))
    return type(src)(row, None, col, src.storage._values_at(edges), (len(nodes), len(nodes)), True, True), edges


def random_walk(src: SparseTensor, start: Tensor, walk_length: int) -> Tensor:
    """A uniform random walk from each of `start`."""
    return walks(src.storage.rowptr(), src.storage.col(), start, walk_length)[0]


def partition(*_args: object, **_kwargs: object) -> NoReturn:
    """Always refuses, as a torch_sparse that was built without METIS does."""
    raise NotImplementedError("graph partitioning needs METIS, which atenshim leaves out")
