"""The views that everything else is built from."""

from __future__ import annotations

from math import prod

import numpy as np

from atenshim._core.arguments import int_tuple, wrap_dim, wrap_dims
from atenshim._core.derivative import primitive, recorded_as, view
from atenshim._core.registry import aten, attach_property, declaration_of, method, op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Dims, Shape
from atenshim._kernels.arrays import Array, expanded
from atenshim._primitives.index_keys import BasicIndex, checked_position, narrow_key, slice_key
from atenshim.c10 import ScalarType
from atenshim.c10.limits import check_shape


def inferred_shape(shape: tuple[int, ...], count: int) -> tuple[int, ...]:
    """`shape` with its -1 filled in so that it holds `count` elements."""
    known = [size for size in shape if size != -1] if -1 in shape else shape
    if len(known) < len(shape) - 1:
        raise RuntimeError("a size may hold -1 only once")
    check_shape(known)
    cells = prod(known)
    if len(known) == len(shape) and cells == count:
        return shape
    if len(known) == len(shape) or not cells or count % cells:
        raise RuntimeError(f"{count} elements cannot take the shape {list(shape)}")
    return tuple(count // cells if size == -1 else size for size in shape)


@view(lambda g, input_shape: reshape(g, input_shape), takes_sparse=True)
def _view(input: Array, shape: tuple[int, ...]) -> Array:
    return input.reshape(shape, copy=False)


@method(name="view", overloads="default dtype")
def view_(
    input: Tensor, *sizes: int | Shape | ScalarType, size: Shape | None = None, dtype: ScalarType | None = None
) -> Tensor:
    """The same memory under another shape or dtype. It raises where `reshape` would have to copy."""
    if dtype is not None or (sizes and isinstance(sizes[0], ScalarType)):
        return _reinterpreted(input, dtype or sizes[0])  # type: ignore[arg-type]
    asked = int_tuple(sizes, size)
    if (result := _viewed(input, asked)) is None:
        raise RuntimeError(
            f"a tensor of size {list(input.shape)} and strides {input.stride()} has no view of size "
            f"{list(inferred_shape(asked, input.numel()))}, since its elements are not evenly spaced; use reshape()"
        )
    return result


def _viewed(input: Tensor, shape: tuple[int, ...]) -> Tensor | None:
    if shape and min(shape) < -1:  # NumPy would infer any negative size
        return None
    try:
        return _view(input, shape)
    except ValueError:
        return None


def _reinterpreted(input: Tensor, dtype: ScalarType) -> Tensor:
    try:
        return input._alias()._hold(input._array.view(dtype.numpy))
    except ValueError:
        raise RuntimeError(
            f"viewing {input.dtype} as {dtype} needs a contiguous last dim whose bytes divide evenly, "
            f"but the size is {list(input.shape)} and the stride {input.stride()}"
        ) from None


@op
def reshape(input: Tensor, *sizes: int | Shape, shape: Shape | None = None) -> Tensor:
    """The same elements in another shape, where one length may be -1. It is a view if the strides allow."""
    asked = int_tuple(sizes, shape)
    result = _viewed(input, asked)
    return _view(input.contiguous(), inferred_shape(asked, input.numel())) if result is None else result


@view(lambda g, dims: permute(g, [dims.index(dim) for dim in range(len(dims))]), takes_sparse=True)
def _permute(input: Array, dims: tuple[int, ...]) -> Array:
    return input.transpose(dims)


def permutation(dims: tuple[int, ...], ndim: int) -> tuple[int, ...]:
    if len(dims) != ndim:
        raise RuntimeError(f"permute(): got {len(dims)} dims for a tensor that has {ndim}")
    wrapped = tuple([wrap_dim(dim, ndim) for dim in dims])
    if len(set(wrapped)) < ndim:
        raise RuntimeError(f"permute(): {dims} names a dim twice")
    return wrapped


@op
def permute(input: Tensor, *order: int | Shape, dims: Shape | None = None) -> Tensor:
    """A view whose dim k is the input's dim `dims[k]`."""
    return _permute(input, permutation(int_tuple(order, dims), input.ndim))


@view(lambda g, dim0, dim1: transpose(g, dim0, dim1), takes_sparse=True)
def _transpose(input: Array, dim0: int, dim1: int) -> Array:
    return input.swapaxes(dim0, dim1) if input.ndim else input.view()


@op(inplace="metadata", aliases="swapaxes swapdims", overloads="int")
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """A view with two dims swapped. Swapping a CSR matrix's gives CSC, and the reverse."""
    ndim = input.ndim
    return _transpose(input, wrap_dim(dim0, ndim), wrap_dim(dim1, ndim))


@op(inplace="metadata")
def t(input: Tensor) -> Tensor:
    """A matrix with rows and columns swapped, as a view. A vector or a scalar stays as it is."""
    if input.ndim > 2:
        raise RuntimeError(f"t() transposes up to 2 dims, and this tensor has {input.ndim}; use transpose() or mT")
    if input._sparse is not None:
        return transpose(input, 0, -1)
    return recorded_as("t", _transpose(input, 0, -1))


@attach_property
def T(self: Tensor) -> Tensor:
    """A view with the dims in reverse order."""
    if self.ndim == 2:  # which every layout can transpose
        return recorded_as("permute", transpose(self, 0, 1))
    return permute(self, tuple(reversed(range(self.ndim))))


@attach_property
def mT(self: Tensor) -> Tensor:
    """A view with the last two dims swapped."""
    if self.ndim == 1:
        raise RuntimeError("mT swaps the last two dims, and a vector has only one")
    return transpose(self, -2, -1) if self.ndim else self


@view(lambda g, dim: squeeze(g, dim), takes_sparse=True)
def _unsqueeze(input: Array, dim: int) -> Array:
    shape = input.shape
    return input.reshape((*shape[:dim], 1, *shape[dim:]))


@op(inplace="metadata")
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """A view with a new dim of size 1 at `dim`."""
    if input.ndim >= 64:
        check_shape((1, *input._shape))
    return _unsqueeze(input, wrap_dim(dim, input.ndim + 1))


def squeezed_shape(shape: tuple[int, ...], dim: Dims) -> tuple[int, ...]:
    dims = () if isinstance(dim, tuple | list) and not dim else wrap_dims(dim, len(shape))
    return tuple([size for axis, size in enumerate(shape) if size != 1 or axis not in dims])


@op(inplace="metadata", overloads="default dim dims")
def squeeze(input: Tensor, dim: Dims = None, *more: int) -> Tensor:
    """A view without the dims of size 1, or without those of them that are named."""
    dims = int_tuple((dim, *more)) if more else dim
    overload = 0 if dims is None else 1 if isinstance(dims, int) else 2
    return recorded_as("squeeze", reshape(input, squeezed_shape(input._shape, dims)), overload)


@view(lambda g: g, takes_sparse=True)
def _expand(input: Array, shape: tuple[int, ...]) -> Array:
    return expanded(input, shape)  # `writable_array` refuses the writes that would overlap


def expanded_shape(own: tuple[int, ...], sizes: tuple[int, ...]) -> tuple[int, ...]:
    if (extra := len(sizes) - len(own)) < 0:
        raise RuntimeError(f"expand(): got {len(sizes)} sizes for a tensor of {len(own)} dimensions")
    shape = sizes[:extra] + tuple([old if new == -1 else new for old, new in zip(own, sizes[extra:], strict=True)])
    check_shape(shape)
    for dim, (old, new) in enumerate(zip(own, shape[extra:], strict=True), extra):
        if old not in (1, new):
            raise RuntimeError(
                f"a tensor of size {list(own)} cannot expand to {list(sizes)}: dim {dim} has size {old}, and only a "
                f"size of 1 can become {new}"
            )
    return shape


@method
def expand(input: Tensor, *sizes: int | Shape, size: Shape | None = None) -> Tensor:
    """A view that repeats dims of size 1, or new leading dims, without copying. -1 keeps a length."""
    shape = expanded_shape(input._shape, int_tuple(sizes, size))
    try:
        return _expand(input, shape)
    except ValueError:
        raise RuntimeError(
            f"a strided {input.dtype} tensor of size {list(shape)} would span over 2**63 bytes"
        ) from None


@view(lambda g, input_shape, key: unslice(g, input_shape, key), takes_sparse=True)
def _slice(input: Array, key: BasicIndex) -> Array:
    return input[(*key, ...)]


@primitive(input=lambda g, key: _slice(g, key))
def _embed(input: Tensor, shape: tuple[int, ...], key: BasicIndex) -> Array:
    result = np.zeros(shape, input._array.dtype)
    result[key] = input._array
    return result


@aten
def unslice(input: Tensor, shape: tuple[int, ...], key: BasicIndex) -> Tensor:
    """Zeros of `shape`, with `input` at `key`: the gradient of `basic_index`."""
    return _embed(input, shape, key)


@aten
def basic_index(input: Tensor, key: BasicIndex) -> Tensor:
    """The view for a key of in-range ints, positive-step slices and None, such as `parse_key` gives."""
    result = _slice(input, key)
    if result._node is not None:
        last = next((item for item in reversed(key) if item != slice(None)), ...)
        recorded_as(_NAMES_BY_ITEM.get(type(last), "alias"), result)
    return result


_NAMES_BY_ITEM = {int: "select", slice: "slice", type(None): "unsqueeze"}


@view(lambda g, input_shape, position: unslice(g, input_shape, (position,)), takes_sparse=True)
def _select(input: Array, position: int) -> Array:
    return input[position, ...]


def select_first(input: Tensor, position: int) -> Tensor:
    """`input[position]` for a strided tensor, by the shortest way."""
    if not (shape := input._array.shape):
        raise IndexError("a 0-dim tensor cannot be indexed by an int; item() gives its number")
    return _select(input, position if 0 <= position < shape[0] else checked_position(position, shape, 0))


@op(overloads="int")
def select(input: Tensor, dim: int, index: int) -> Tensor:
    """A view of the slice at `index` along `dim`, which it lacks."""
    dim = wrap_dim(dim, input.ndim, scalar_ok=False)
    return basic_index(input, (slice(None),) * dim + (checked_position(index, input._shape, dim),))


@op
def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """A view of `length` slices along `dim`, from `start` on."""
    return _slice(input, narrow_key(input._shape, dim, start, length))


@aten(name="slice", overloads="Tensor")
def slice_(input: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1) -> Tensor:
    """A view of `start:end:step` along `dim`."""
    return basic_index(input, slice_key(input._shape, dim, start, end, step))


@aten
def alias(input: Tensor) -> Tensor:
    """A view of the whole tensor."""
    return basic_index(input, ())


# A view does no arithmetic, so the entry need not silence NumPy for it.
for _op in (view_, reshape, permute, transpose, t, unsqueeze, squeeze, expand, basic_index, select, narrow):
    declaration_of(_op).form.usual = declaration_of(_op).strided
