"""Tensors on the `meta` device, which have a description and no data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from atenshim._core.base import TensorBase
from atenshim._core.size import Size
from atenshim._core.storage import Placeholder, SparseStorage
from atenshim._core.tensor import Tensor, wrap
from atenshim._pattern.pattern import grid
from atenshim.c10 import Device, Layout, ScalarType
from atenshim.c10.device import META
from atenshim.c10.limits import check_shape


@dataclass
class Meta(Placeholder):
    shape: Size
    dtype: ScalarType
    layout: Layout = Layout.Strided
    components: tuple[Tensor, ...] = ()  # a sparse layout's index and value tensors, in constructor order
    device: Device = META

    def bring_back(self, tensor: TensorBase) -> None:
        raise NotImplementedError(f"a meta tensor has no data, and this call needs it (size {list(tensor.shape)})")


def meta_tensor(
    shape: Sequence[int], dtype: ScalarType, layout: Layout = Layout.Strided, components: Sequence[Tensor] = ()
) -> Tensor:
    check_shape(shape)
    return object.__new__(Tensor)._hold(Meta(Size(shape), dtype, layout, tuple(components)))


def described(tensor: Tensor, dtype: ScalarType) -> Tensor:
    """The meta counterpart of any tensor, with values of `dtype`."""
    if tensor.layout is Layout.Strided:
        return meta_tensor(tensor.shape, dtype)
    if (storage := tensor._sparse) is None:
        *indices, values = components(tensor)
        value_shape = values._shape
    else:
        indices, value_shape = _described_indices(storage), storage.values.shape
    return meta_tensor(tensor.shape, dtype, tensor.layout, [*indices, meta_tensor(value_shape, dtype)])


def _described_indices(storage: SparseStorage) -> list[Tensor]:
    """Without building the index tensors, which most sparse tensors never need."""
    if storage.layout is Layout.Sparse:
        return [meta_tensor((storage.indexed_dim, storage.nnz), ScalarType.Long)]
    pattern = storage.pattern
    lengths = grid(pattern.layout, pattern.shape, pattern.block)[0] + 1, storage.nnz
    return [meta_tensor((*pattern.shape[:-2], length), pattern.index_dtype) for length in lengths]


def components(tensor: Tensor) -> tuple[Tensor, ...]:
    """A sparse tensor's index and value tensors, in constructor order and without history."""
    if isinstance(tensor._placeholder, Meta) and tensor._placeholder.components:
        return tensor._placeholder.components
    if (storage := tensor._sparse) is None:
        raise RuntimeError(f"expected a sparse tensor, but got layout {tensor.layout}")
    tensor._shared_version().check_loans(storage.values)
    parts = (*storage.public_indices(), (storage.values, tensor._shared_version()))
    return tuple([wrap(array)._share_version(version) for array, version in parts])
