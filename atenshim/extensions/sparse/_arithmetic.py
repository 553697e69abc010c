"""Sums, products and reductions over the entries of a SparseTensor. Absent cells take no part."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING

import numpy as np

import atenshim
from atenshim import Tensor
from atenshim._core.arguments import wrap_dim
from atenshim.extensions._indices import long_tensor
from atenshim.extensions.scatter import scatter, segment_csr
from atenshim.extensions.sparse.storage import get_layout

if TYPE_CHECKING:
    from atenshim.extensions.sparse.tensor import SparseTensor


def _per_entry(src: SparseTensor, other: Tensor) -> Tensor:
    rows, columns = src.sparse_sizes()
    if other.shape[:2] == (rows, 1):
        return other.squeeze(1).index_select(0, src.storage.row())
    if other.shape[:2] == (1, columns):
        return other.squeeze(0).index_select(0, src.storage.col())
    raise ValueError(
        f"the operand must have size ({rows}, 1, ...) or (1, {columns}, ...), but has {tuple(other.shape)}"
    )


def _operand(src: SparseTensor, other: Tensor, layout: str | None) -> Tensor:
    """`other` in row order and, where no kind of number is lost by it, in the dtype of the values."""
    if get_layout(layout) == "csc":
        other = other[src.storage.csc2csr()]
    return other.to(src.dtype()) if src.has_value() and atenshim.can_cast(other.dtype, src.dtype()) else other


def add_nnz(src: SparseTensor, other: Tensor, layout: str | None = None) -> SparseTensor:
    """Add one number to each entry."""
    value = src.storage.value()
    return src.set_value(_operand(src, other, layout) + (1 if value is None else value))


def mul_nnz(src: SparseTensor, other: Tensor, layout: str | None = None) -> SparseTensor:
    """Multiply each entry by one number."""
    value, other = src.storage.value(), _operand(src, other, layout)
    return src.set_value(other if value is None else value * other)


def add_nnz_(src: SparseTensor, other: Tensor, layout: str | None = None) -> SparseTensor:
    """`add_nnz` in place."""
    value, other = src.storage.value(), _operand(src, other, layout)
    return src.set_value_(other + 1 if value is None else value.add_(other))


def mul_nnz_(src: SparseTensor, other: Tensor, layout: str | None = None) -> SparseTensor:
    """`mul_nnz` in place."""
    value, other = src.storage.value(), _operand(src, other, layout)
    return src.set_value_(other if value is None else value.mul_(other))


def _common_sizes(src: SparseTensor, other: object) -> tuple[int, int]:
    if not isinstance(other, type(src)):
        raise NotImplementedError(f"the other operand can be a SparseTensor or a Tensor, not a {type(other).__name__}")
    return builtins.max(src.size(0), other.size(0)), builtins.max(src.size(1), other.size(1))


def add(src: SparseTensor, other: Tensor | SparseTensor) -> SparseTensor:
    """Add a column or a row vector to the entries, or add a SparseTensor. The sum has values if both have."""
    if isinstance(other, Tensor):
        return add_nnz(src, _per_entry(src, other))
    sizes = _common_sizes(src, other)
    row, col, value = (
        None if first is None or second is None else atenshim.cat([first, second])
        for first, second in zip(src.coo(), other.coo(), strict=True)
    )
    return type(src)(row, None, col, value, sizes).coalesce()


def mul(src: SparseTensor, other: Tensor | SparseTensor) -> SparseTensor:
    """Multiply the entries by a column or a row vector, or by the same cells of a SparseTensor."""
    if isinstance(other, Tensor):
        return mul_nnz(src, _per_entry(src, other))
    sizes = _common_sizes(src, other)
    src, other = src.sparse_resize(sizes).coalesce(), other.sparse_resize(sizes).coalesce()
    _, mine, theirs = np.intersect1d(src.storage._keys(), other.storage._keys(), True, return_indices=True)
    return mul_nnz(src.index_select_nnz(long_tensor(mine)), other._values_or_ones()[long_tensor(theirs)])


def add_(src: SparseTensor, other: Tensor) -> SparseTensor:
    """Add a column or a row vector to the entries, in place."""
    return add_nnz_(src, _per_entry(src, other))


def mul_(src: SparseTensor, other: Tensor) -> SparseTensor:
    """Multiply the entries by a column or a row vector, in place."""
    return mul_nnz_(src, _per_entry(src, other))


_DENSE_REDUCTIONS = {"sum": "sum", "add": "sum", "mean": "mean", "min": "amin", "max": "amax"}


def reduction(src: SparseTensor, dim: int | None = None, reduce: str = "sum") -> Tensor:
    """Reduce the entries along `dim`, or all of them: by sum, mean, min or max. An empty line gives 0."""
    if reduce not in _DENSE_REDUCTIONS:
        raise ValueError(f"reduce must be one of {', '.join(_DENSE_REDUCTIONS)}, but is {reduce!r}")
    value, dim = src._values_or_ones(), None if dim is None else wrap_dim(dim, src.dim())
    if dim == 0:
        return scatter(value, src.storage.col(), 0, None, src.size(1), reduce)
    if dim == 1:
        return segment_csr(value, src.storage.rowptr(), None, reduce)
    result: Tensor = getattr(value, _DENSE_REDUCTIONS[reduce])(*() if dim is None else (dim - 1,))
    return result


def sum(src: SparseTensor, dim: int | None = None) -> Tensor:
    """The sum of the entries along `dim`, or of all."""
    return reduction(src, dim, "sum")


def mean(src: SparseTensor, dim: int | None = None) -> Tensor:
    """The mean of the entries along `dim`, or of all."""
    return reduction(src, dim, "mean")


def min(src: SparseTensor, dim: int | None = None) -> Tensor:
    """The smallest entry along `dim`, or of all."""
    return reduction(src, dim, "min")


def max(src: SparseTensor, dim: int | None = None) -> Tensor:
    """The largest entry along `dim`, or of all."""
    return reduction(src, dim, "max")
