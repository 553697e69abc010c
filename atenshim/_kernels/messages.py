"""Messages: a row for each edge of a graph, described by where it comes from. Reducing them is a sparse product."""

from __future__ import annotations

from math import prod
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from atenshim._kernels import products
from atenshim._kernels.arrays import Array, aligned_empty, ignoring_float_errors
from atenshim._kernels.copying import contiguous_1d, copy_into
from atenshim._kernels.csr import Csr
from atenshim._kernels.maps import map_arrays, zeroed_unless
from atenshim._kernels.ordering import are_equal
from atenshim._kernels.pool import run_ranges, split_by_entries
from atenshim._kernels.rows import add_rows_into, take_rows
from atenshim._kernels.shared_index import SharedIndex
from atenshim._kernels.stand_ins import loops_for
from atenshim._kernels.tuning import TERMS_AT_ONCE

_ALL = slice(None)


class Gather(NamedTuple):
    """rows[at], on contiguous rows that nobody writes to."""

    rows: Array
    at: SharedIndex

    @classmethod
    def from_copy(cls, rows: Array, index: SharedIndex) -> Gather:
        copy_into(copy := aligned_empty(rows.shape, rows.dtype), rows)
        return cls(copy, index)

    def by_head(self, heads: int) -> Array:
        """As (rows, heads, channels)."""
        return self.rows.reshape(len(self.rows), heads, -1)


class Ties(NamedTuple):
    """Which elements of some messages equal the extremes that they were reduced to."""

    messages: Messages
    extremes: Gather

    def built(self, edges: slice) -> Array:
        found: Array = self.messages.built(edges) == take_rows(self.extremes.rows, self.extremes.at.array[edges])
        return found


class Messages(NamedTuple):
    """The product of a gather with `weights` and with a `partner`, kept only at `ties`. Each of these may be None.

    `weights` has the leading dims of the messages, and ones for the rest: a number for each edge, or edge and head.
    """

    gather: Gather
    weights: Array | None = None
    partner: Gather | None = None
    ties: Ties | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.gather.at.array), *self.gather.rows.shape[1:])

    @property
    def heads(self) -> int:
        return 1 if self.weights is None else prod(self.weights.shape[1:])

    def built(self, edges: slice = _ALL) -> Array:
        result = take_rows(self.gather.rows, self.gather.at.array[edges])
        if self.partner is not None:
            _scale(result, take_rows(self.partner.rows, self.partner.at.array[edges]))
        if self.ties is not None:
            result = map_arrays(zeroed_unless, (self.ties.built(edges), result), result.dtype)
        if self.weights is not None:
            _scale(result, self.weights[edges])
        return result

    def arranged_weights(self, matrix: Csr) -> Array:
        """As (edges, heads), in the matrix's order."""
        if self.weights is None:
            return np.ones((len(matrix.columns), 1), self.gather.rows.dtype)
        if self.heads > 1:
            return matrix.arrange(self.weights.reshape(-1, self.heads))
        # The layers of a model often send along the same weights, and comparing is quicker than arranging.
        bits, last = self.weights.reshape(-1).view(f"i{self.weights.itemsize}"), _last_weights.get(matrix)
        if last is None or last[0].dtype != bits.dtype or not are_equal(last[0], bits):
            last = _last_weights[matrix] = bits, matrix.arrange(self.weights.reshape(-1, 1))
        return last[1]


_last_weights: WeakKeyDictionary[Csr, tuple[Array, Array]] = WeakKeyDictionary()


def _scale(target: Array, factors: Array) -> None:
    ignoring_float_errors().run(map_arrays, np.multiply, (target, factors), target.dtype, target)


def _joined_heads(parts: list[Array], shape: tuple[int, ...]) -> Array:
    return (parts[0] if len(parts) == 1 else np.stack(parts, 1)).reshape(shape)


def can_sum(messages: Messages, targets: SharedIndex) -> bool:
    if (ties := messages.ties) is None:
        return messages.partner is None
    sent = ties.messages  # the gradient of an extreme goes back along the edges that brought it
    return messages.partner is None and targets is sent.gather.at and messages.heads in (1, sent.heads)


def summed(messages: Messages, targets: SharedIndex) -> Array:
    """Row i is the sum, in order, of the messages whose target is i."""
    if messages.ties is not None:
        return _summed_at_ties(messages, messages.ties, targets)
    matrix, heads = targets.matrix_with(messages.gather.at), messages.heads
    weights, rows = messages.arranged_weights(matrix), messages.gather.by_head(heads)
    sums = products.spmm(matrix, weights, rows) if heads > 1 else products.spmm(matrix, weights[:, 0], rows[:, 0])
    return sums.reshape(targets.rows, *messages.shape[1:])


def extremes(messages: Messages, targets: SharedIndex, largest: bool) -> Array:
    """Row i has the extremes of the messages whose target is i, or zeros if there are none."""
    matrix, heads = targets.matrix_with(messages.gather.at), messages.heads
    weights, rows = messages.arranged_weights(matrix), messages.gather.by_head(heads)
    parts = [products.spmm_extreme(matrix, weights[:, head], rows[:, head], largest, False)[0] for head in range(heads)]
    return _joined_heads(parts, (targets.rows, *messages.shape[1:]))


def dot_products(messages: Messages, partner: Gather, kept_dims: int) -> Array:
    """The sum of the messages over all but their leading dims."""
    gather, shape = messages.gather, messages.shape[:kept_dims]
    matrix, heads = gather.at.matrix_with(partner.at), prod(shape[1:])
    sums = matrix.restore(products.sddmm(matrix, gather.by_head(heads), partner.by_head(heads))).reshape(shape)
    if messages.weights is not None:
        _scale(sums, messages.weights.reshape(messages.weights.shape[:kept_dims]))
    return sums


def tie_counts(ties: Ties) -> Array:
    """How many messages tie for each extreme."""
    return _summed_at_ties(None, ties, ties.extremes.at)


def _summed_at_ties(shares: Messages | None, ties: Ties, targets: SharedIndex) -> Array:
    """The sum of `shares` by the source of each edge or, without them, a count by its target."""
    sent, peaks = ties
    edges, heads, row_shape, dtype = sent.shape[0], sent.heads, sent.shape[1:], peaks.rows.dtype
    if not (loops := loops_for("messages.add_at_ties", edges, dtype, width := prod(row_shape))):
        out, step = np.zeros((targets.rows, *row_shape), dtype), 1 + TERMS_AT_ONCE // width
        for block in (slice(start, start + step) for start in range(0, edges, step)):
            add_rows_into(out, targets.array[block], shares.built(block) if shares else ties.built(block).astype(dtype))
        return out
    own, other = (peaks, sent.gather) if shares is None else (sent.gather, peaks)
    matrix = own.at.matrix_with(other.at)
    weights = sent.arranged_weights(matrix)
    factors = weights if shares is None else shares.arranged_weights(matrix)
    parts = [np.zeros((targets.rows, width // heads), dtype) for _ in range(heads)]
    for head, out in enumerate(parts):
        rows = [
            contiguous_1d(side.by_head(heads)[:, head]) for side in (own, other, shares.gather if shares else other)
        ]
        scales = (contiguous_1d(each[:, head % each.shape[1]]) for each in (weights, factors))
        operands = (matrix.pointers, matrix.columns, *scales, *rows, shares is None, width // heads, out.reshape(-1))
        run_ranges(loops.add_at_ties, split_by_entries(matrix.pointers, 1 + width // 4), *operands)
    return _joined_heads(parts, (targets.rows, *row_shape))
