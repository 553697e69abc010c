"""Distances and covariances between sparse rows, from their products and at the cost of their entries."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.registry import declaration_of, sparse_kernel
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.tuning import TERMS_AT_ONCE
from atenshim._ops.linalg.distances import cdist, takes_product
from atenshim._ops.reduction.moments import cov, weighted_covariance
from atenshim._ops.shape.joining import cat
from atenshim._ops.sparse.matmul import masked_matmul
from atenshim._ops.sparse.matrices import each_matrix, in_double_precision, is_nearly_dense
from atenshim._primitives.products import matrix_entries
from atenshim.c10 import get_default_dtype
from atenshim.c10.limits import check_implicit_dense

_BY_PRODUCT = "a @ b.T gives the sparse products of their rows"
_CANCELLED = 1e-6  # a squared distance this small beside the squared norms has lost too many digits


def _as_rows(x: Tensor) -> Tensor:
    wide = in_double_precision(x)
    return wide if x._sparse is None else matrix_entries(wide).tensor().to_sparse_csr()


def _row_sizes(x: Tensor) -> Array:
    return np.full(len(x), x.size(1)) if x._sparse is None else x._sparse.pattern.matrix().lengths


def _between(a: Tensor, b: Tensor, cells: Array, p: float) -> Tensor:
    """Some cells of the matrix of distances, from the rows' differences, a bounded number of entries at a time."""
    left, right = np.divmod(cells, len(b))
    work = (_row_sizes(a)[left] + _row_sizes(b)[right] + 1).cumsum(dtype=np.int64)
    cuts = np.unique([0, *work.searchsorted(np.arange(0, work[-1], TERMS_AT_ONCE)), len(cells)])
    steps = (a[wrap(left[start:stop])] - b[wrap(right[start:stop])] for start, stop in pairwise(cuts))
    return cat([step.norm(p, 1).to_dense() for step in steps])


def _euclidean(a: Tensor, b: Tensor) -> Tensor:
    scales = (a * a).sum(1).to_dense().unsqueeze(1) + (b * b).sum(1).to_dense()
    squares = scales.sub(masked_matmul(a, b.t()).to_dense(), alpha=2).reshape(-1)
    close = np.flatnonzero(squares._array <= _CANCELLED * scales._array.reshape(-1))
    if not len(close):
        return squares.sqrt()
    return squares.index_fill(0, wrap(close), 1).sqrt().index_copy(0, wrap(close), _between(a, b, close, 2))


@sparse_kernel(cdist)
def _cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str = "use_mm_for_euclid_dist_if_necessary") -> Tensor:
    takes_product(x1, x2, p, compute_mode)  # for its checks: this product is accurate, so it serves every mode
    batch, shape = broadcast_shapes(x1._shape[:-2], x2._shape[:-2]), (x1._shape[-2], x2._shape[-2])
    check_implicit_dense((*batch, *shape), "the result of cdist()", _BY_PRODUCT)
    if 0 in (*batch, *shape):
        return wrap(np.empty((*batch, *shape), x1.dtype.numpy))
    if is_nearly_dense(x1) and is_nearly_dense(x2):
        return declaration_of(cdist).strided(x1, x2, p, compute_mode)  # type: ignore[no-any-return]

    def distances(first: Tensor, second: Tensor) -> list[Tensor]:
        a, b = _as_rows(first), _as_rows(second)
        return [(_euclidean(a, b) if p == 2 else _between(a, b, np.arange(len(a) * len(b)), p)).reshape(shape)]

    return each_matrix(distances, x1.expand(*batch, -1, -1), x2.expand(*batch, -1, -1))[0].to(x1.dtype)


def _scatter_matrix(rows: Tensor, weights: Tensor, total: Tensor) -> Tensor:
    """Only rows that are over half full are centred first. The others' means are too small to cancel many digits."""
    check_implicit_dense((len(rows),) * 2, "the result of cov()", _BY_PRODUCT)
    wide, weights = _as_rows(rows), weights.double()
    mean = (wide * weights).sum(1, keepdim=True).to_dense() / total
    shift = mean.detach() * wrap(2 * _row_sizes(wide) > rows.size(1)).unsqueeze(1)
    wide, mean = wide - shift.to_sparse(), mean - shift
    products = masked_matmul(wide, (wide * weights).mH).to_dense() - total * mean * mean.mH
    return products.to(rows.dtype if rows.dtype.is_inexact else get_default_dtype())


@sparse_kernel(cov)
def _cov(
    input: Tensor, *, correction: int = 1, fweights: Tensor | None = None, aweights: Tensor | None = None
) -> Tensor:
    fweights, aweights = (None if weights is None else weights.to_dense() for weights in (fweights, aweights))
    if is_nearly_dense(input):
        return cov(input.to_dense(), correction=correction, fweights=fweights, aweights=aweights)
    return weighted_covariance(input, correction, fweights, aweights, _scatter_matrix)
