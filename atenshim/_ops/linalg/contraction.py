"""Sums of products over labelled dims, two operands at a time.

Only public ops are used, and no operand is expanded, so sparse operands get sparse products.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import combinations
from math import prod
from typing import NamedTuple

from atenshim._core.tensor import Tensor
from atenshim._kernels.tuning import CELLS_PER_ENTRY

Labels = Sequence[Hashable]


class Term(NamedTuple):
    """A tensor with a label for each dim."""

    tensor: Tensor
    labels: Labels

    @property
    def is_sparse(self) -> bool:
        return self.tensor._sparse is not None

    @property
    def sizes(self) -> dict[Hashable, int]:
        return dict(zip(self.labels, self.tensor._shape, strict=True))

    def grouped(self, *groups: Labels) -> Tensor:
        """With one dim for each group of labels. Labels that the term lacks have size 1."""
        sizes = self.sizes
        order = [self.labels.index(label) for group in groups for label in group if label in sizes]
        tensor = self.tensor if order == sorted(order) else self.tensor.permute(order)
        return _shaped(tensor, [prod(sizes.get(label, 1) for label in group) for group in groups])

    def aligned(self, labels: Labels) -> Tensor:
        return self.grouped(*_each(labels))

    def summed(self, kept: Collection[Hashable], widen: bool = False) -> Term:
        """Summed over the labels that are not `kept`. Integers keep their type, unless asked to `widen`."""
        dims = [dim for dim, label in enumerate(self.labels) if label not in kept]
        if not dims:
            return self
        total = self.tensor.sum(dims)
        return Term(total if widen else total.to(self.tensor.dtype), _among(self.labels, kept))


def _each(labels: Labels) -> list[Labels]:
    return [[label] for label in labels]


def _among(labels: Iterable[Hashable], others: Collection[Hashable]) -> list[Hashable]:
    return [label for label in labels if label in others]


def _without(labels: Iterable[Hashable], others: Collection[Hashable]) -> list[Hashable]:
    return [label for label in labels if label not in others]


def _shaped(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    return tensor if tensor._shape == tuple(shape) else tensor.reshape(shape)


class _Pair(NamedTuple):
    """Two terms, with their labels sorted into the roles that they have in a matrix product."""

    left: Term
    right: Term
    batch: Labels
    rows: Labels
    inner: Labels
    columns: Labels

    @classmethod
    def of(cls, left: Term, right: Term, kept: Collection[Hashable]) -> _Pair:
        shared = _among(left.labels, right.labels)
        rows, columns = _without(left.labels, shared), _without(right.labels, shared)
        return cls(left, right, _among(shared, kept), rows, _without(shared, kept), columns)

    @property
    def labels(self) -> list[Hashable]:
        return [*self.batch, *self.rows, *self.columns]

    @property
    def shape(self) -> list[int]:
        sizes = self.left.sizes | self.right.sizes
        return [sizes[label] for label in self.labels]

    @property
    def is_sparse(self) -> bool:
        return self.left.is_sparse or self.right.is_sparse

    def cost(self) -> tuple[bool, bool, int]:
        """Outer products come last, and sparse operands first unless their entries multiply. Then size decides."""
        is_outer = not (self.batch or self.inner)
        for term, added in ((self.left, self.columns), (self.right, self.rows)):
            if (storage := term.tensor._sparse) is not None and added and not self.inner:
                sizes = self.left.sizes | self.right.sizes
                return is_outer, True, CELLS_PER_ENTRY * storage.values.size * prod(sizes[label] for label in added)
        return is_outer, not self.is_sparse, prod(self.shape)

    def product(self) -> Term:
        left, right, batch, rows, inner, columns = self
        if not inner or (self.is_sparse and not rows and not columns):
            first, second = (right, left) if right.is_sparse and not left.is_sparse else (left, right)
            labels = [*first.labels, *_without(second.labels, first.labels)]
            return Term(left.aligned(labels) * right.aligned(labels), labels).summed(self.labels)
        a = left.grouped(*_each(batch), *([rows] if rows or batch else []), inner)
        b = right.grouped(*_each(batch), inner, *([columns] if columns or batch else []))
        return Term(_shaped(a @ b, self.shape), self.labels)

    def is_sampled_by(self, mask: Term) -> bool:
        """Whether this is a dense matrix product, of which only the mask's entries are wanted."""
        is_product = bool(self.rows and self.inner and self.columns) and not self.is_sparse
        return is_product and mask.is_sparse and not _without(self.labels, mask.labels)

    def sampled(self, mask: Term) -> Term:
        from atenshim._primitives.products import sampled_product

        left, right, _, rows, inner, columns = self
        if mask.labels.index(rows[0]) > mask.labels.index(columns[0]):  # spares the mask a transpose
            left, right, rows, columns = right, left, columns, rows
        batch = _without(mask.labels, [*rows, *columns])
        values = sampled_product(
            mask.grouped(*_each(batch), rows, columns),
            left.grouped(*_each(batch), rows, inner),
            right.grouped(*_each(batch), inner, columns),
        )
        labels = [*batch, *rows, *columns]
        return Term(_shaped(values, [mask.sizes[label] for label in labels]), labels)


def _needed(terms: Iterable[Term], output: Labels) -> set[Hashable]:
    return set(output).union(*(term.labels for term in terms))


def _contract_once(terms: list[Term], output: Labels) -> list[Term]:
    choices = []
    for first, second in combinations(range(len(terms)), 2):
        rest = [term for position, term in enumerate(terms) if position not in (first, second)]
        pair = _Pair.of(terms[first], terms[second], _needed(rest, output))
        for position, mask in enumerate(rest):
            if pair.is_sampled_by(mask):
                del rest[position]
                return [pair.sampled(mask).summed(_needed(rest, output)), *rest]
        choices.append((pair, rest))
    pair, rest = min(choices, key=lambda choice: choice[0].cost())
    return [pair.product(), *rest]


def contract(terms: Sequence[Term], output: Labels, widen: bool = False) -> Tensor:
    """The product of the terms, summed over each label that `output` lacks.

    A label appears once in a term, and has one size, or size 1 in terms that broadcast along it. With `widen`, summing
    a label that one term alone has makes integers int64, as in torch's einsum.
    """
    stretched = {label for term in terms for label, size in term.sizes.items() if size != 1}
    pending = []
    for term in terms:
        labels = [label for label, size in term.sizes.items() if size != 1 or label not in stretched]
        pending.append(term if len(labels) == len(term.labels) else Term(term.aligned(labels), labels))
    for position, term in enumerate(pending):
        others = pending[:position] + pending[position + 1 :]
        pending[position] = term.summed(_needed(others, output), widen)
    if any(new.tensor.dtype is not old.tensor.dtype for new, old in zip(pending, terms, strict=True)):
        pending = [term if term.tensor.dtype.is_inexact else Term(term.tensor.long(), term.labels) for term in pending]
    while len(pending) > 1:
        pending = _contract_once(pending, output)
    return pending[0].aligned(output)
