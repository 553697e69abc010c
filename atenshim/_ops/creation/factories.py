"""Tensors of a given shape, filled with a constant."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np

from atenshim._core.arguments import int_tuple
from atenshim._core.mutation import overwrite
from atenshim._core.registry import function, method, op
from atenshim._core.storage import SparseStorage
from atenshim._core.tensor import Tensor, wrap, wrap_sparse
from atenshim._core.types import Number, Operand, Shape
from atenshim._kernels import filling
from atenshim._kernels.arrays import Array, aligned_empty
from atenshim._pattern.pattern import empty_pattern
from atenshim._primitives.allocation import cast_array, empty_array_like, empty_channels_last
from atenshim._primitives.buffers import unexpanded
from atenshim._primitives.options import Options, Request, resolve
from atenshim.c10 import Layout, MemoryFormat, ScalarType
from atenshim.c10.layout import STRIDED
from atenshim.c10.limits import check_shape
from atenshim.c10.promotion import number_type

_HELD_AS_THEY_ARE = {ScalarType.Long: (int,), ScalarType.Float: (int, float), ScalarType.Double: (int, float)}


def checked_number(value: Any, dtype: ScalarType) -> Array:
    """A fill value as a 0-dim array. One that the dtype cannot hold is refused, as torch does outside arithmetic."""
    if isinstance(value, Tensor):
        value = value.item()
    if type(value) in _HELD_AS_THEY_ARE.get(dtype, ()) and abs(value) < 2**31:
        return np.asarray(value, dtype.numpy)
    category = number_type(value).category
    fits = category < 3 or dtype.is_complex or not dtype.category or not value.imag
    if dtype.is_integer and category:
        limits = np.iinfo(dtype.numpy)
        fits = fits and (limits.min or (-limits.max if category == 1 else 0)) <= value.real <= limits.max
    if fits:
        array = cast_array(
            np.asarray(value, None if category < 2 and abs(value) < 2**63 else _exact(value, dtype)), dtype
        )
        if dtype.itemsize < 4 or not dtype.is_inexact or np.isfinite(array) or not np.isfinite(complex(value)):
            return array
    raise RuntimeError(f"{dtype} cannot hold {value} without overflow")


def _exact(value: Any, dtype: ScalarType) -> type:
    if isinstance(value, int) and dtype.is_integer:
        return np.int64 if value < 0 else np.uint64
    return np.complex128 if isinstance(value, complex | np.complexfloating) else np.float64


def _filled(value: Any, dtype: ScalarType, allocate: Callable[..., Array] = aligned_empty) -> Callable[..., Array]:
    def make(shape: tuple[int, ...], numpy_dtype: np.dtype[Any]) -> Array:
        array = allocate(shape, numpy_dtype)
        filling.fill(array, value if type(value) is int and value in (0, 1) else checked_number(value, dtype))
        return array

    return make


def empty_sparse(
    request: Request,
    shape: Sequence[int],
    dense_dim: int = 0,
    block: tuple[int, ...] = (),
    index_dtype: ScalarType = ScalarType.Long,
) -> Tensor:
    """A tensor without entries, in the requested sparse layout."""
    check_shape(shape)
    layout, indexed_dim = request.layout, len(shape) - dense_dim
    if layout.is_compressed and indexed_dim < 2:
        raise RuntimeError(f"{layout} needs at least two sparse dims, but the size is {list(shape)}")
    if layout.is_blocked and not block:
        raise RuntimeError(f"{layout} needs a blocksize: convert with to_sparse(), or give a source that has blocks")
    pattern = empty_pattern(layout, shape[:indexed_dim], block if layout.is_blocked else (), index_dtype)
    values = np.empty((*pattern.value_shape, *shape[indexed_dim:]), request.dtype.numpy)
    return request.finish(wrap_sparse(SparseStorage(pattern, values)))


def _zeros(shape: Shape, request: Request) -> Tensor:
    if request.layout is STRIDED:
        return request.strided(shape, filling.aligned_zeros)
    return empty_sparse(request, shape)


@function
def zeros(*sizes: int | Shape, size: Shape | None = None, **options: Unpack[Options]) -> Tensor:
    """A tensor of the given size in which every cell is 0. In a sparse layout it stores nothing."""
    return _zeros(int_tuple(sizes, size), resolve(options))


@function(overloads="memory_format out")
def empty(
    *sizes: int | Shape,
    size: Shape | None = None,
    memory_format: MemoryFormat | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """A tensor of the given size, to be written to. It is zeroed, so that no stale memory leaks into a result."""
    shape, request = int_tuple(sizes, size), resolve(options)
    if memory_format in (None, MemoryFormat.Contiguous):
        return _zeros(shape, request)
    return request.strided(shape, _filled(0, request.dtype, lambda *args: empty_channels_last(*args, memory_format)))  # type: ignore[call-arg]


@function
def ones(*sizes: int | Shape, size: Shape | None = None, **options: Unpack[Options]) -> Tensor:
    """A tensor of the given size in which every cell is 1."""
    request = resolve(options)
    return request.strided(int_tuple(sizes, size), _filled(1, request.dtype))


@function
def full(size: Shape, fill_value: Operand, **options: Unpack[Options]) -> Tensor:
    """A tensor of the given size in which every cell is `fill_value`."""
    request = resolve(options, number_type(fill_value.item() if isinstance(fill_value, Tensor) else fill_value))
    return request.strided(int_tuple((), size), _filled(fill_value, request.dtype))


@function
def scalar_tensor(s: Operand, **options: Unpack[Options]) -> Tensor:
    """The number `s` as a tensor with no dims."""
    request = resolve(options)
    return request.strided((), _filled(s, request.dtype))


def strided_like(input: Tensor, value: Operand, request: Request, memory_format: MemoryFormat | None) -> Tensor:
    def allocate(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        if input.layout is STRIDED and not input.is_meta:
            return empty_array_like(input._array, dtype, memory_format)
        return empty_array_like(np.broadcast_to(False, shape), dtype, memory_format)

    return request.strided(input._shape, _filled(value, request.dtype, allocate))


@function
def zeros_like(input: Tensor, *, memory_format: MemoryFormat | None = None, **options: Unpack[Options]) -> Tensor:
    """`zeros` with the input's shape and, by default, its dtype and layout."""
    request = resolve(options, input)
    if request.layout is STRIDED:
        return strided_like(input, 0, request, memory_format)
    if memory_format not in (None, MemoryFormat.Preserve):
        raise RuntimeError(f"a {request.layout} tensor has no memory format to choose")
    if (storage := input._sparse) is None:
        return empty_sparse(request, input._shape)
    dense_dim = input.dense_dim() if request.layout is Layout.Sparse or storage.indexed_dim >= 2 else 0
    return empty_sparse(request, input._shape, dense_dim, storage.block, storage.pattern.index_dtype)


@function
def empty_like(input: Tensor, *, memory_format: MemoryFormat | None = None, **options: Unpack[Options]) -> Tensor:
    """`empty` with the input's shape and, by default, its dtype and layout.

    In its own compressed layout, the result keeps the input's pattern.
    """
    if input._sparse is not None and input.layout.is_compressed and resolve(options, input).layout is input.layout:
        return full_like(input, 0, memory_format=memory_format, **options)
    return zeros_like(input, memory_format=memory_format, **options)


@function
def full_like(
    input: Tensor, fill_value: Number, *, memory_format: MemoryFormat | None = None, **options: Unpack[Options]
) -> Tensor:
    """`full` with the input's shape and, by default, its dtype."""
    return strided_like(input, fill_value, resolve(options, input), memory_format)


@function
def ones_like(input: Tensor, *, memory_format: MemoryFormat | None = None, **options: Unpack[Options]) -> Tensor:
    """`ones` with the input's shape and, by default, its dtype. Of a compressed tensor, ones at its entries."""
    return full_like(input, 1, memory_format=memory_format, **options)


@method(aliases="new_empty")
def new_zeros(input: Tensor, *sizes: int | Shape, size: Shape | None = None, **options: Unpack[Options]) -> Tensor:
    """`zeros`, by default with this tensor's dtype and device."""
    return _zeros(int_tuple(sizes, size), resolve(options, input))


@method
def new_full(input: Tensor, size: Shape, fill_value: Operand, **options: Unpack[Options]) -> Tensor:
    """`full`, by default with this tensor's dtype and device."""
    request = resolve(options, input)._replace(layout=options.get("layout") or Layout.Strided)
    return request.strided(int_tuple((), size), _filled(fill_value, request.dtype))


@method
def new_ones(input: Tensor, *sizes: int | Shape, size: Shape | None = None, **options: Unpack[Options]) -> Tensor:
    """`ones`, by default with this tensor's dtype and device."""
    return new_full(input, int_tuple(sizes, size), 1, **options)


@op(overloads="Scalar Tensor")
def fill_(input: Tensor, value: Operand) -> Tensor:
    """Set every cell to `value`. Of a compressed tensor, only the stored entries are set."""
    if not isinstance(value, Tensor):
        if not input.is_meta:
            overwrite(unexpanded(input), wrap(checked_number(value, input.dtype)))
        return input
    if value.ndim:
        raise RuntimeError(f"fill_() takes a number or a 0-dim tensor, and this one has {value.ndim} dims")
    unexpanded(input).copy_(value)
    return input


@function(overloads="Scalar Tensor")
def fill(input: Tensor, value: Operand) -> Tensor:
    """A new tensor like `input`, after `fill_(value)`."""
    result = input.clone()
    fill_(result[...] if result._sparse is None else result, value)  # through a view, the input gets a zero gradient
    return result


@op
def zero_(input: Tensor) -> Tensor:
    """Set every cell to 0."""
    return fill_(input, 0)
