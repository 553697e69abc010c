"""What the sparse kernels of linear algebra share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod

from atenshim._core.tensor import Tensor
from atenshim._kernels.ordering import factorize
from atenshim._kernels.tuning import CELLS_PER_ENTRY, LAPACK_UP_TO
from atenshim._ops.shape.joining import stack
from atenshim._pattern.pattern import Coo
from atenshim._primitives.entries import Entries
from atenshim.c10 import ScalarType


def is_nearly_dense(A: Tensor) -> bool:
    """Whether a strided copy of the matrices costs about what their entries do."""
    if A._sparse is None or prod(A._shape[-2:]) <= LAPACK_UP_TO:
        return True
    return A.numel() <= CELLS_PER_ENTRY * A._sparse.values.size


def each_matrix(compute: Callable[..., Sequence[Tensor]], A: Tensor, *others: Tensor) -> tuple[Tensor, ...]:
    """The stacked results for each matrix of A, with the same batch of the `others`."""
    if A.ndim == 2:
        return tuple(compute(A, *others))
    results = [each_matrix(compute, *parts) for parts in zip(A, *others, strict=True)]
    return tuple(stack(parts) for parts in zip(*results, strict=True))


def in_double_precision(x: Tensor) -> Tensor:
    """Real or complex, as it is."""
    return x.to(ScalarType.ComplexDouble if x.is_complex() else ScalarType.Double)


def without_empty_lines(stored: Entries) -> Entries:
    """A coalesced matrix on just the rows and columns that have entries."""
    pattern = stored.pattern
    (rows, row_of), (columns, column_of) = map(factorize, pattern.coords, pattern.shape)
    return Entries(Coo((len(rows), len(columns)), (row_of, column_of), pattern.count, coalesced=True), stored.values)
