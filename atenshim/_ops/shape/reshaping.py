"""Changes of shape that are composites of the basic views."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from atenshim._core import arguments
from atenshim._core.arguments import int_tuple, wrap_dim
from atenshim._core.registry import attach_property, export, function, method, op
from atenshim._core.size import Size
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim._ops.shape.views import inferred_shape
from atenshim.c10.limits import check_shape


@op(overloads="using_ints")
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merge the dims from `start_dim` to `end_dim`, inclusive, into one."""
    shape = input._shape
    start, end = wrap_dim(start_dim, len(shape)), wrap_dim(end_dim, len(shape))
    if start > end:
        raise RuntimeError(f"flatten(): start_dim {start_dim} lies past end_dim {end_dim}")
    if shape and start == end:
        return input
    return input.reshape((*shape[:start], prod(shape[start : end + 1]), *shape[end + 1 :]))


@op(overloads="int")
def unflatten(input: Tensor, dim: int, sizes: Shape) -> Tensor:
    """Split one dim into several of these `sizes`, of which one may be -1."""
    shape = input._shape
    dim = wrap_dim(dim, len(shape))
    if not sizes or not shape:
        raise RuntimeError(f"unflatten: needs a dim and sizes, but got {list(sizes)} for a tensor of {list(shape)}")
    return input.reshape((*shape[:dim], *inferred_shape(int_tuple((), sizes), shape[dim]), *shape[dim + 1 :]))


@op
def ravel(input: Tensor) -> Tensor:
    """All the elements as a contiguous vector."""
    return (input.contiguous() if input._sparse is None else input).reshape(-1)


@method
def view_as(input: Tensor, other: Tensor) -> Tensor:
    """`view(other.shape)`."""
    return input.view(other.shape)


@method
def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    """`reshape(other.shape)`."""
    return input.reshape(other.shape)


@method
def expand_as(input: Tensor, other: Tensor) -> Tensor:
    """`expand(other.shape)`."""
    return input.expand(other.shape)


@op
def broadcast_to(input: Tensor, *sizes: int | Shape, size: Shape | None = None) -> Tensor:
    """NumPy's spelling of `expand`."""
    return input.expand(int_tuple(sizes, size))


def unpacked(tensors: Sequence[Any]) -> Sequence[Tensor]:
    """The tensors of `f(a, b)` or of `f([a, b])`."""
    if len(tensors) == 1 and isinstance(tensors[0], tuple | list):
        return tensors[0]
    if any(isinstance(tensor, tuple | list) for tensor in tensors):
        raise TypeError("the tensors must come one by one or in one list, not both")
    return tensors


@function
def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Expand each tensor to the shape that they broadcast to together."""
    operands = unpacked(tensors)
    shape = arguments.broadcast_shapes(*(tensor._shape for tensor in operands))
    return tuple(tensor if tensor._shape == shape else tensor.expand(shape) for tensor in operands)


@export
def broadcast_shapes(*shapes: int | Shape) -> Size:
    """The shape that tensors of these shapes would broadcast to."""
    sizes = [int_tuple((shape,)) for shape in shapes]
    for size in sizes:
        check_shape(size)
    return Size(arguments.broadcast_shapes(*sizes))


@op(aliases="moveaxis", overloads="int intlist")
def movedim(input: Tensor, source: int | Shape, destination: int | Shape) -> Tensor:
    """A view with the dims `source` at `destination`, and the others in their old order."""
    old, new = ([wrap_dim(dim, input.ndim) for dim in int_tuple((dims,))] for dims in (source, destination))
    if not len(old) == len(new) == len(set(old)) == len(set(new)):
        raise RuntimeError(
            f"movedim: source {source} and destination {destination} must have as many dims, and none repeated"
        )
    moved, staying = dict(zip(new, old, strict=True)), (dim for dim in range(input.ndim) if dim not in old)
    return input.permute([moved[dim] if dim in moved else next(staying) for dim in range(input.ndim)])


@op
def adjoint(input: Tensor) -> Tensor:
    """Each matrix transposed and conjugated."""
    return input.mT.conj()


@attach_property
def mH(self: Tensor) -> Tensor:
    """Each matrix in the last two dims, transposed and conjugated."""
    return adjoint(self)


@attach_property
def H(self: Tensor) -> Tensor:
    """A matrix, transposed and conjugated."""
    if self.ndim not in (0, 2):
        raise RuntimeError(f"H is for matrices, and this tensor has {self.ndim} dims; mH takes batches")
    return adjoint(self)


def atleast(tensor: Tensor, ndim: int) -> Tensor:
    """New dims go in front, up to two in all; a third goes last."""
    while tensor.ndim < ndim:
        tensor = tensor.unsqueeze(0 if tensor.ndim < 2 else 2)
    return tensor


def _each_atleast(tensors: Sequence[Any], ndim: int) -> Any:
    if len(tensors) == 1 and isinstance(tensors[0], Tensor):
        return atleast(tensors[0], ndim)
    return tuple(atleast(tensor, ndim) for tensor in unpacked(tensors))


@function(overloads="default Sequence")
def atleast_1d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Each tensor, with a scalar made a vector of length 1."""
    return _each_atleast(tensors, 1)


@function(overloads="default Sequence")
def atleast_2d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Each tensor, with leading dims of size 1 added until it has two."""
    return _each_atleast(tensors, 2)


@function(overloads="default Sequence")
def atleast_3d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Each tensor with three dims or more: (n,) becomes (1, n, 1), and (m, n) becomes (m, n, 1)."""
    return _each_atleast(tensors, 3)
