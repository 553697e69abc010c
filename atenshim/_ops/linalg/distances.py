"""Distances between the rows of two matrices."""

from __future__ import annotations

from math import inf

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.derivative import primitive
from atenshim._core.registry import function
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._ops.linalg.matrices import check_matrices, per_matrix, require_same_dtype
from atenshim._primitives.densifying import dense_result

# For each compute_mode, the number of rows past which Euclidean distances come from a matrix product.
_PRODUCT_PAST = {
    "use_mm_for_euclid_dist_if_necessary": 25,
    "use_mm_for_euclid_dist": -1,
    "donot_use_mm_for_euclid_dist": inf,
}


def _gradient(g: Tensor, own: Tensor, other: Tensor, distances: Tensor, p: float) -> Tensor:
    """For the rows of `own`. Rows that coincide contribute nothing."""
    apart = distances != 0
    divisor = distances.where(apart, 1)
    if p == 2:
        weights = (g / divisor).where(apart, 0)
        return own * weights.sum(-1, keepdim=True) - weights @ other
    steps = own.unsqueeze(-2) - other.unsqueeze(-3)
    share = steps.abs().where(steps != 0, 1) / divisor.unsqueeze(-1)
    slopes = share == 1 if p == inf else share ** (p - 1) if p else 0
    return (g.unsqueeze(-1) * steps.sign() * slopes).sum(-2)


def _measured(a: Array, b: Array, p: float) -> Array:
    from scipy.spatial.distance import cdist as scipy_cdist

    if not a.shape[1]:
        return np.zeros(())
    result: Array = scipy_cdist(a, b, "minkowski", p=p) if p else np.rint(scipy_cdist(a, b, "hamming") * a.shape[1])
    return result


@primitive(
    x1=lambda g, x1, x2, out, p: _gradient(g, x1, x2, out, p),
    x2=lambda g, x1, x2, out, p: _gradient(g.mT, x2, x1, out.mT, p),
)
def _cdist(x1: Tensor, x2: Tensor, p: float, by_product: bool) -> Array:
    a, b = x1._array, x2._array
    shape = (*broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-2])
    if not by_product:
        return per_matrix(lambda left, right: [_measured(left, right, p)], [np.empty(shape, a.dtype)], a, b)[0]
    squares: Array = (-2 * a) @ b.mT
    squares += np.vecdot(a, a)[..., :, None]
    squares += np.vecdot(b, b)[..., None, :]
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def takes_product(x1: Tensor, x2: Tensor, p: float, compute_mode: str) -> bool:
    """Check `cdist`'s arguments, and say whether its distances are to come from a matrix product."""
    require_same_dtype("cdist", x1, x2)
    for x in (x1, x2):
        check_matrices("cdist", x, halves=True)
    if compute_mode not in _PRODUCT_PAST:
        raise ValueError(f"cdist() has no compute_mode {compute_mode!r}")
    if x1.is_complex() or not p >= 0:
        raise RuntimeError(f"cdist needs real floating point inputs and p >= 0, but got {x1.dtype} and p={p}")
    if x1._shape[-1] != x2._shape[-1]:
        raise RuntimeError(
            f"cdist(): points of {x1.size(-1)} coordinates cannot be compared with points of {x2.size(-1)}"
        )
    return p == 2 and max(x1._shape[-2], x2._shape[-2]) > _PRODUCT_PAST[compute_mode]


@function
def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str = "use_mm_for_euclid_dist_if_necessary") -> Tensor:
    """The p-norm distance from each row of `x1` to each row of `x2`."""
    by_product, wide = takes_product(x1, x2, p, compute_mode), x1.dtype.opmath
    return _cdist(dense_result(x1, "cdist").to(wide), dense_result(x2, "cdist").to(wide), p, by_product).to(x1.dtype)


@function(overloads="default")
def pdist(input: Tensor, p: float = 2.0) -> Tensor:
    """The distance between each two rows, in the order of the cells above the diagonal of `cdist(input, input)`."""
    if input.ndim != 2 or not input.is_floating_point():
        raise RuntimeError(f"pdist needs a floating-point matrix, not {input.dtype} of size {list(input.shape)}")
    distances = cdist(input, input, p, "donot_use_mm_for_euclid_dist")
    return distances[wrap(~np.tri(len(input), dtype=bool))]
