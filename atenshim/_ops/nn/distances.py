"""Distances between corresponding vectors."""

from __future__ import annotations

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.registry import function
from atenshim._core.tensor import Tensor
from atenshim._primitives.broadcasting import padded_to
from atenshim._primitives.elementwise import result_dtype
from atenshim._primitives.per_line import divided_by_norms
from atenshim.c10 import ScalarType


@function(overloads="default")
def pairwise_distance(x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False) -> Tensor:
    """The p-norm of `x1 - x2 + eps` along the last dim."""
    return (x1 - x2 + eps).norm(p, -1, keepdim)


def raised_to(divisor: Tensor, floor: float) -> Tensor:
    """`clamp_min` with the gradient left as it is."""
    return divisor + (divisor.clamp_min(floor) - divisor).detach()


def _direction(vectors: Tensor, dim: int, eps: float, dtype: ScalarType, shape: tuple[int, ...]) -> Tensor:
    """Unit vectors. Only `dim` is broadcast, since only it changes the norms."""
    vectors = padded_to(vectors.to(dtype), len(shape))
    if shape and vectors.size(dim) != shape[dim]:
        vectors = vectors.expand([size if axis == dim % len(shape) else -1 for axis, size in enumerate(shape)])
    return divided_by_norms(vectors, vectors.norm(2, dim, True), lambda norms: raised_to(norms, eps))


@function(overloads="default")
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between vectors along `dim`. A norm counts as at least `eps`."""
    dtype, shape = result_dtype(x1, x2), broadcast_shapes(x1._shape, x2._shape)
    if not dtype.is_floating_point:
        raise RuntimeError(f"cosine_similarity() needs floating operands, and these promote to {dtype}")
    if eps < 0:
        raise RuntimeError(f"cosine_similarity(): eps is {eps}, and cannot be negative")
    return (_direction(x1, dim, eps, dtype, shape) * _direction(x2, dim, eps, dtype, shape)).sum(dim).to_dense()
