"""Random walks. All walkers take each step together."""

from __future__ import annotations

import numpy as np

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim.c10 import TORCH_CHECK, ScalarType
from atenshim.extensions._graph import Graph, Spans, draw_weighted, seeded_generator
from atenshim.extensions._indices import indices, long_tensor
from atenshim.extensions._loops import Loop

_ATTEMPTS = 16  # of rejection sampling, after which a walker weighs all its edges


@Loop
def _scan(starts: Array, lengths: Array, targets: Array, wanted: Array, found: Array) -> None:
    for walker in range(len(starts)):
        for edge in range(starts[walker], starts[walker] + lengths[walker]):
            if targets[edge] == wanted[walker]:
                found[walker] = True
                break


def _bias(graph: Graph, previous: Array, edges: Array, p: float, q: float) -> Array:
    """node2vec's weights, scaled to at most 1: 1/p to go back, 1 to stay beside the previous node, 1/q to move away."""
    candidates, beside = graph.neighbors(edges, graph.nodes), np.zeros(len(edges), bool)
    if q != 1:
        starts, lengths = graph.spans(candidates)
        _scan.sized(int(lengths.sum()))(starts, lengths, graph.targets, previous, beside)
    return np.where(candidates == previous, 1 / p, np.where(beside, 1, 1 / q)) / max(1 / p, 1, 1 / q)


def _any_edge(spans: Spans, chances: Array) -> Array:
    return spans.starts + (chances * spans.lengths).astype(np.int64)


def _biased_edge(graph: Graph, spans: Spans, previous: Array, p: float, q: float, random: np.random.Generator) -> Array:
    edges, waiting = np.empty_like(previous), np.arange(len(previous))
    for _ in range(_ATTEMPTS):
        edges[waiting] = tried = _any_edge(spans, random.random(len(waiting)))
        refused = random.random(len(tried)) >= _bias(graph, previous[waiting], tried, p, q)
        waiting, spans = waiting[refused], Spans(spans.starts[refused], spans.lengths[refused])
        if not len(waiting):
            return edges
    among = spans.all()
    weights = _bias(graph, previous[waiting].repeat(among.counts), among.edges, p, q)
    edges[waiting] = draw_weighted(among, weights, 1, True, random).edges
    return edges


def walks(
    rowptr: Tensor, col: Tensor, start: Tensor, walk_length: int, p: float = 1, q: float = 1
) -> tuple[Tensor, Tensor]:
    """The nodes and the edges of each walk. At a node with no way out, a walker stays, and its edge is -1."""
    TORCH_CHECK(walk_length >= 0, "walk_length must not be negative, but is ", walk_length)
    TORCH_CHECK(0 < p < np.inf and 0 < q < np.inf, f"p and q must be positive and finite, but are {p} and {q}")
    # The compiled packages draw these same numbers, so a seed gives their uniform walks.
    graph, chances = Graph(rowptr, col), atenshim.rand(start.numel(), walk_length, dtype=ScalarType.Float)._array
    random = None if p == q == 1 else seeded_generator()
    nodes, edges = np.empty((walk_length + 1, start.numel()), np.int64), np.full((walk_length, start.numel()), -1)
    nodes[0] = indices("start", start, graph.nodes)
    for step in range(walk_length):
        starts, lengths = graph.spans(nodes[step])
        moving = slice(None) if lengths.all() else np.flatnonzero(lengths)
        spans = Spans(starts[moving], lengths[moving])
        if step and random is not None:
            taken = _biased_edge(graph, spans, nodes[step - 1, moving], p, q, random)
        else:
            taken = _any_edge(spans, chances[moving, step])
        nodes[step + 1] = nodes[step]
        nodes[step + 1, moving], edges[step, moving] = graph.neighbors(taken, graph.nodes), taken
    return long_tensor(nodes.T), long_tensor(edges.T)
