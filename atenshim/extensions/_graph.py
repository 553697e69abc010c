"""Reading and drawing a graph's edges, at a cost that follows the nodes asked about and never the whole graph."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._kernels.ordering import concatenated_ranges
from atenshim._primitives.index_checks import BadIndexError
from atenshim.extensions._indices import UNBOUNDED, below, pointers_of, vector
from atenshim.extensions._loops import Loop


def seeded_generator() -> np.random.Generator:
    """A generator for one call, seeded from the stream that `manual_seed` sets."""
    return np.random.default_rng(int(atenshim.randint(2**62, ())))


class Spans(NamedTuple):
    """A run of edges for each of some nodes."""

    starts: Array
    lengths: Array

    def all(self) -> Picks:
        """Every edge."""
        return Picks(concatenated_ranges(self.starts, self.lengths).astype(np.int64, copy=False), self.lengths)

    def last(self, count: int) -> Spans:
        """Each run cut down to its last `count` edges."""
        kept = np.minimum(self.lengths, count)
        return Spans(self.starts + self.lengths - kept, kept)


class Picks(NamedTuple):
    """Edges, grouped by the node that they were picked for, and how many each node has."""

    edges: Array
    counts: Array

    def owners(self) -> Array:
        """For each edge, the position of its node."""
        return np.arange(len(self.counts)).repeat(self.counts)


class Graph:
    """Edges in CSR form. Pointers and targets are checked as they are read."""

    def __init__(self, rowptr: Tensor, col: Tensor) -> None:
        self.pointers, self.targets = vector("rowptr", rowptr), vector("col", col)
        self.nodes = max(len(self.pointers) - 1, 0)

    def spans(self, nodes: Array) -> Spans:
        """The edges that leave each of `nodes`."""
        below("the list of nodes", nodes, self.nodes)
        starts, ends = (self.pointers[at].astype(np.int64, copy=False) for at in (nodes, nodes + 1))
        if (bad := (starts < 0) | (ends < starts) | (ends > len(self.targets))).any():
            raise BadIndexError(
                f"rowptr gives node {nodes[bad][0]} the edges from {starts[bad][0]} to {ends[bad][0]}, "
                f"which is no range among {len(self.targets)} edges"
            )
        return Spans(starts, ends - starts)

    def neighbors(self, edges: Array, bound: int = UNBOUNDED) -> Array:
        """Where `edges` lead."""
        return below("col", self.targets[edges], bound)

    def induced(self, nodes: Array, members: Array) -> tuple[Array, Array, Array]:
        """The edges from `nodes` to `members`: each one's position in both lists, and its number in the graph."""
        picks = self.spans(nodes).all()
        found = positions_in(members, self.neighbors(picks.edges))
        kept = np.flatnonzero(found >= 0)
        return picks.owners()[kept], found[kept], picks.edges[kept]


@Loop
def _draw_distinct(starts: Array, lengths: Array, counts: Array, chances: Array, taken: Array, out: Array) -> None:
    """Floyd's algorithm, which makes every subset as likely in one step for each member."""
    filled = 0
    for node in range(len(starts)):
        start, length, count = starts[node], lengths[node], counts[node]
        for step in range(count):
            newest = length - count + step
            offset = step if count == length else int(chances[filled + step] * (newest + 1))
            if taken[offset]:
                offset = newest
            taken[offset] = True
            out[filled + step] = start + offset
        for step in range(count):
            taken[out[filled + step] - start] = False
        filled += count


def draw(spans: Spans, count: int | Array, replace: bool, random: np.random.Generator) -> Picks:
    """Up to `count` edges of each span, all equally likely. A negative count takes every edge."""
    starts, lengths = spans
    if np.any(count < 0):
        return spans.all()
    counts = (lengths > 0) * count if replace else np.minimum(lengths, count)
    chances = random.random(counts.sum())
    if replace:
        return Picks(starts.repeat(counts) + (chances * lengths.repeat(counts)).astype(np.int64), counts)
    edges, taken = np.empty(len(chances), np.int64), np.zeros(lengths.max(initial=0), bool)
    _draw_distinct.sized(len(edges))(starts, lengths, counts, chances, taken, edges)
    return Picks(edges, counts)


def draw_weighted(among: Picks, weights: Array, count: int, replace: bool, random: np.random.Generator) -> Picks:
    """`draw`, with chances in proportion to `weights`, of which there is one for each edge of `among`."""
    owners, weights, pointers = among.owners(), weights.astype(np.float64), pointers_of(among.counts)
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise ValueError(
            f"weights must be finite and not negative, but edge {among.edges[bad][0]} has {weights[bad][0]}"
        )
    if replace:
        totals, positive = np.bincount(owners, weights, len(among.counts)), np.flatnonzero(weights)
        # Each node that has any weight covers one unit of this scale.
        scale = (weights[positive] / totals[owners[positive]]).cumsum()
        drawing = np.flatnonzero(totals)
        points = np.arange(len(drawing))[:, None] + random.random((len(drawing), count))
        first, stop = (positive.searchsorted(pointers[at])[:, None] for at in (drawing, drawing + 1))
        chosen = positive[scale.searchsorted(points).clip(first, stop - 1)]
        return Picks(among.edges[chosen.reshape(-1)], (totals > 0) * count)
    # The first to finish in a race of exponential clocks are a weighted sample without replacement.
    order = np.lexsort((-weights / random.exponential(size=len(weights)), owners))
    winners = Spans(pointers[:-1], np.minimum(among.counts, count)).all()
    return Picks(among.edges[order[winners.edges]], winners.counts)


@Loop
def _look_up(keys: Array, slots: Array, table: Array, given: int, grow: bool, out: Array) -> int:
    """Open addressing. `keys` is packed as it is read, so that it ends as the given ones and then the new ones."""
    count = given
    for at in range(len(keys)):
        key, slot = keys[at], slots[at]
        while table[slot] >= 0 and keys[table[slot]] != key:
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0 and at < given:
            table[slot] = at
        elif table[slot] < 0 and grow:
            table[slot], keys[count] = count, key
            count += 1
        out[at] = table[slot]
    return count


def _numbered(known: Array, wanted: Array, grow: bool) -> tuple[Array, Array]:
    keys = np.concatenate([known, wanted], dtype=np.int64)
    bits = (2 * len(keys if grow else known) + 1).bit_length()
    slots = keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
    slots >>= np.uint64(64 - bits)
    table, out = np.full(1 << bits, -1, np.int32 if bits < 32 else np.int64), np.empty_like(keys)
    count = _look_up.sized(len(keys))(keys, slots.view(np.int64), table, len(known), grow, out)
    return keys[:count].copy(), out[len(known) :]


def extended(known: Array, wanted: Array) -> tuple[Array, Array]:
    """`known` followed by the new keys in order of appearance, and where each of `wanted` is in that list."""
    return _numbered(known, wanted, grow=True)


def positions_in(known: Array, wanted: Array) -> Array:
    """Where each of `wanted` first is in `known`, or -1."""
    return _numbered(known, wanted, grow=False)[1]
