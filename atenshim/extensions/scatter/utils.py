"""Lining an index up with the tensor that it indexes."""

from __future__ import annotations

from atenshim import Tensor
from atenshim._core.arguments import wrap_dim
from atenshim.extensions._indices import plain


def aligned(index: Tensor, rank: int, dim: int) -> Tensor:
    """`index` with `rank` dims: a vector lies along `dim`, and any other index covers the leading dims."""
    if index.dim() > rank:
        raise RuntimeError(f"index has size {list(index.shape)}, which is more dims than the {rank} of src")
    shape = (1,) * wrap_dim(dim, rank) + tuple(index.shape) if index.dim() == 1 else tuple(index.shape)
    return plain(index).reshape(*shape, *(1,) * (rank - len(shape)))


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """The index `src`, expanded to the size of `other`."""
    return aligned(src, other.dim(), dim).expand(other.shape)


def resized(tensor: Tensor, dim: int, size: int) -> list[int]:
    """The tensor's size, with `size` along `dim`."""
    shape = list(tensor.shape)
    shape[dim] = size
    return shape
