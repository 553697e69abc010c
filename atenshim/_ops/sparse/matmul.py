"""`matmul` for every pair of layouts, with batch broadcasting."""

from __future__ import annotations

from collections.abc import Callable
from math import prod

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.derivative import Derivative
from atenshim._core.registry import sparse_kernel
from atenshim._core.tensor import Tensor
from atenshim._kernels.ordering import factorize
from atenshim._kernels.tuning import fits_pointers
from atenshim._ops.linalg.matmul import matmul
from atenshim._pattern.keys import unravel
from atenshim._pattern.matching import keys_over
from atenshim._pattern.pattern import Coo
from atenshim._primitives.checks import check_product
from atenshim._primitives.entries import Entries, entries, storage_of
from atenshim._primitives.full_gradients import needs_full_gradient, with_full_gradient
from atenshim._primitives.products import (
    matrix_entries,
    spgemm,
    spmm,
    stacked_rows,
)
from atenshim.c10 import Layout
from atenshim.c10.limits import MAX_IMPLICIT_DENSE, check_implicit_dense


def _times_dense(sparse: Tensor, transposed: bool, dense: Tensor) -> Tensor:
    own, other = sparse._shape, dense._shape
    rows = own[-1 if transposed else -2]
    check_implicit_dense((*own[:-2], rows, other[-1]), "a product with a strided operand", "make both operands sparse")
    if len(own) == 2 and len(other) > 2:  # the batches become more columns
        wide = _times_dense(sparse, transposed, dense.movedim(-2, 0).reshape(other[-2], prod(other[:-2]) * other[-1]))
        return wide.reshape(rows, *other[:-2], other[-1]).movedim(0, -2)
    batch = broadcast_shapes(own[:-2], other[:-2]) if len(own) > 2 else None
    pattern, values = matrix_entries(sparse, batch)
    if batch is None:
        return spmm(pattern, transposed, values, dense)
    return spmm(pattern, transposed, values, stacked_rows(dense, batch)).reshape(*batch, rows, other[-1])


def _times_sparse(input: Tensor, other: Tensor) -> Tensor:
    batch = broadcast_shapes(input._shape[:-2], other._shape[:-2])
    a, b = matrix_entries(input, batch), matrix_entries(other, batch)
    shape, inner = (*batch, input._shape[-2], other._shape[-1]), input._shape[-1]
    if not batch and fits_pointers(max(*shape, inner), a.pattern.count + b.pattern.count):
        product = spgemm(a, b)
    else:
        product = _compact_product(a, b, shape)
    model = storage_of(input).pattern
    if model.layout is Layout.Sparse:
        return product.coalesced().tensor()
    as_csr = model.transposed() if model.layout is Layout.SparseCsc else model  # torch gives CSR for CSC operands
    return product.like(as_csr).with_int64_indices().tensor()


def _compact_product(a: Entries, b: Entries, shape: tuple[int, ...]) -> Entries:
    """The product on the rows and columns that have entries, renumbered, so that the shape costs nothing."""
    ndim = len(shape)
    by_row, by_column = [*range(ndim - 2), ndim - 2], [*range(ndim - 2), ndim - 1]
    inner_keys = np.concatenate([keys_over(a.pattern, by_column), keys_over(b.pattern, by_row)])
    rows, row_of = factorize(keys_over(a.pattern, by_row), prod(shape[:-1]))
    inner, inner_of = factorize(inner_keys, prod(b.pattern.shape[:-1]))
    columns, column_of = factorize(b.pattern.coords[-1], shape[-1])
    count = a.pattern.count
    pattern, values = spgemm(
        Entries(Coo((len(rows), len(inner)), (row_of, inner_of[:count]), count), a.values),
        Entries(Coo((len(inner), len(columns)), (inner_of[count:], column_of), b.pattern.count), b.values),
    )
    coords = (*unravel(rows[pattern.coords[0]], shape[:-1]), columns[pattern.coords[1]])
    return Entries(Coo(shape, coords, pattern.count, coalesced=True), values)


def _matrices(input: Tensor, other: Tensor) -> Tensor:
    if other._sparse is None:
        product = _times_dense(input, False, other)
        return product if other.ndim == 2 else product.contiguous()
    if input._sparse is None:
        return _times_dense(other, True, input.mT).mT.contiguous()
    return _times_sparse(input, other)


def _with_vectors(multiply: Callable[[Tensor, Tensor], Tensor], input: Tensor, other: Tensor) -> Tensor:
    check_product(input, other)
    if other.ndim == 1:
        result = _with_vectors(multiply, input, other.unsqueeze(1)).squeeze(-1)
        return result if result.ndim else result.to_dense()
    return multiply(input.unsqueeze(0), other).squeeze(-2) if input.ndim == 1 else multiply(input, other)


def masked_matmul(input: Tensor, other: Tensor) -> Tensor:
    """`matmul`, in which a sparse operand's gradient covers its own entries only."""
    if (storage := input._sparse) is not None and isinstance(other, Tensor) and other._sparse is None:
        x, shape = other._array, storage.shape  # the commonest call by far, so it skips the general checks
        if storage.indexed_dim == len(shape) == 2 and 0 < x.ndim < 3 and x.dtype is storage.values.dtype:
            rows, columns = shape
            if len(x) == columns and rows * prod(x.shape[1:]) <= MAX_IMPLICIT_DENSE:
                pattern, values = entries(input)
                return spmm(pattern, False, values, other)
    return _with_vectors(_matrices, input, other)


def _full_gradient(left: Tensor, right: Tensor, shape: tuple[int, ...]) -> Tensor:
    if left._sparse is None or right._sparse is None:
        check_implicit_dense(shape, "the gradient of `@` for a sparse leaf", "use sparse.mm for a sparse one")
    return matmul(left, right)


_FULL = Derivative(
    "MmBackward0",
    ["input", "other"],
    {
        "input": lambda g, other, input_shape: _full_gradient(g, other.mT, input_shape),
        "other": lambda g, input, other_shape: _full_gradient(input.mT, g, other_shape),
    },
    holomorphic=True,
    takes_sparse=True,
)


@sparse_kernel(matmul)
def _matmul(input: Tensor, other: Tensor) -> Tensor:
    if (input._tracked and needs_full_gradient(input)) or (other._tracked and needs_full_gradient(other)):
        return _with_vectors(lambda a, b: with_full_gradient(_FULL, _matrices, a, b), input, other)
    return masked_matmul(input, other)
