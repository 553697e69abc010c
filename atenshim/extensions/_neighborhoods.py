"""Sampling the neighbourhoods of seed nodes, hop by hop. A homogeneous graph is the case of one node type."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._kernels.rows import upcast_halves
from atenshim.extensions._graph import Graph, Picks, Spans, draw, draw_weighted, extended, seeded_generator
from atenshim.extensions._indices import UNBOUNDED, indices, long_tensor

_NONE = np.empty(0, np.int64)


@dataclass
class Relation:
    """One type of edge, followed from `owner` nodes to `neighbor` nodes, with the edges sampled so far."""

    graph: Graph
    fanouts: Sequence[int]
    owner: str = ""
    neighbor: str = ""
    weight: Tensor | None = None
    edge_time: Tensor | None = None
    neighbor_time: Tensor | None = None
    # For each hop, the edges' owners and neighbours as positions among the sampled nodes, and their numbers.
    hops: list[tuple[Array, Array, Array]] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name, per_edge in (("edge_weight", self.weight), ("edge_time", self.edge_time)):
            if per_edge is not None and per_edge.shape != self.graph.targets.shape:
                raise ValueError(f"{name} has size {list(per_edge.shape)}, for {len(self.graph.targets)} edges")

    @property
    def is_timed(self) -> bool:
        """Whether its edges or their neighbours have times."""
        return self.edge_time is not None or self.neighbor_time is not None

    def _times(self, edges: Array) -> Array:
        if self.edge_time is not None:
            return self.edge_time._array[edges]
        assert self.neighbor_time is not None
        return self.neighbor_time._array[self.graph.neighbors(edges, len(self.neighbor_time))]

    def until(self, spans: Spans, deadlines: Array) -> Spans:
        """Each span, which is in order of time, without the edges later than its deadline."""
        low, high = spans.starts.copy(), spans.starts + spans.lengths
        filled = np.flatnonzero(spans.lengths)
        if (self._times(low[filled]) > self._times(high[filled] - 1)).any():
            raise RuntimeError("temporal sampling needs each node's edges sorted by time")
        while len(unsettled := np.flatnonzero(low < high)):
            middle = (low[unsettled] + high[unsettled]) // 2
            in_time = self._times(middle) <= deadlines[unsettled]
            low[unsettled[in_time]], high[unsettled[~in_time]] = middle[in_time] + 1, middle[~in_time]
        return Spans(spans.starts, low - spans.starts)

    def sampled(self) -> tuple[Tensor, Tensor, Tensor]:
        """The owners, the neighbours and the numbers of the edges of all hops."""
        owners, neighbors, edges = (np.concatenate(parts) for parts in zip((_NONE,) * 3, *self.hops, strict=True))
        return long_tensor(owners), long_tensor(neighbors), long_tensor(edges)


class Neighborhoods:
    """The nodes reached so far, by type, with the seeds first.

    With `disjoint`, each seed grows a tree of its own, and a node is known by the key `node * trees + tree`.
    """

    def __init__(self, node_types: Sequence[str], seeds: Mapping[str, Tensor], disjoint: bool = False) -> None:
        self.trees = max(sum(seed.numel() for seed in seeds.values()), 1) if disjoint else 1
        self.keys, planted = dict.fromkeys(node_types, _NONE), 0
        for kind, seed in seeds.items():
            self._require_known(kind)
            nodes = indices("seed", seed, UNBOUNDED // self.trees)
            self.keys[kind] = nodes * self.trees + (planted + np.arange(len(nodes)) if disjoint else 0)
            planted += len(nodes)
        self.added = {kind: [len(keys)] for kind, keys in self.keys.items()}  # at the start, then in each hop
        self._random = seeded_generator()

    def _require_known(self, kind: str) -> None:
        if kind not in self.keys:
            raise ValueError(f"node type {kind!r} is not among {list(self.keys)}")

    def grow(
        self, relations: Sequence[Relation], replace: bool, deadlines: Array | None = None, latest: bool = False
    ) -> None:
        """Take every hop. `deadlines` has a time for each tree, and `latest` takes the newest edges that meet it."""
        for relation in relations:
            self._require_known(relation.owner)
            self._require_known(relation.neighbor)
        for hop in range(max((len(relation.fanouts) for relation in relations), default=0)):
            frontiers = {kind: len(keys) - self.added[kind][-1] for kind, keys in self.keys.items()}
            reached: dict[str, list[tuple[Relation, Picks, Array]]] = {kind: [] for kind in self.keys}
            for relation in relations:
                nodes, trees = np.divmod(self.keys[relation.owner][frontiers[relation.owner] :], self.trees)
                spans, count = relation.graph.spans(nodes), relation.fanouts[hop] if hop < len(relation.fanouts) else 0
                if deadlines is not None and relation.is_timed:
                    spans = relation.until(spans, deadlines[trees])
                    spans = spans.last(count) if latest and count >= 0 else spans
                picks = self._draw(relation, spans, count, replace)
                reached[relation.neighbor].append((relation, picks, self._keys_reached(relation, picks, trees)))
            for kind, arrivals in reached.items():
                self._admit(kind, arrivals, frontiers)

    def _draw(self, relation: Relation, spans: Spans, count: int, replace: bool) -> Picks:
        if relation.weight is None or count < 0:
            return draw(spans, count, replace, self._random)
        among = spans.all()
        return draw_weighted(among, upcast_halves(relation.weight._array[among.edges]), count, replace, self._random)

    def _keys_reached(self, relation: Relation, picks: Picks, trees: Array) -> Array:
        bound = relation.graph.nodes if relation.owner == relation.neighbor else UNBOUNDED // self.trees
        nodes = relation.graph.neighbors(picks.edges, bound)
        return nodes if self.trees == 1 else nodes * self.trees + trees.repeat(picks.counts)

    def _admit(self, kind: str, arrivals: list[tuple[Relation, Picks, Array]], frontiers: dict[str, int]) -> None:
        before = self.keys[kind]
        self.keys[kind], positions = extended(before, np.concatenate([_NONE, *(keys for _, _, keys in arrivals)]))
        self.added[kind].append(len(self.keys[kind]) - len(before))
        for relation, picks, keys in arrivals:
            relation.hops.append((picks.owners() + frontiers[relation.owner], positions[: len(keys)], picks.edges))
            positions = positions[len(keys) :]

    def induce(self, relations: Sequence[Relation]) -> None:
        """Replace the sampled edges by all edges between the nodes reached."""
        for relation in relations:
            relation.hops = [relation.graph.induced(self.keys[relation.owner], self.keys[relation.neighbor])]

    def nodes(self, kind: str = "") -> Tensor:
        """The nodes of one type."""
        return long_tensor(self.keys[kind] // self.trees)

    def trees_and_nodes(self, kind: str = "") -> Tensor:
        """A row of tree and node for each node of one type."""
        return long_tensor(np.stack(np.divmod(self.keys[kind], self.trees)[::-1], axis=1))


def relation_name(edge_type: Sequence[str]) -> str:
    """The key under which the samplers' dicts hold an edge type."""
    return "__".join(edge_type)
