"""The numbers that an optimizer trains in a parameter: all of a dense one, and the stored values of a sparse one."""

from __future__ import annotations

from atenshim._core.mutation import writable_array
from atenshim._core.storage import SparseStorage
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._primitives.entries import entries, values_at


def trained_values(param: Tensor) -> Array:
    """For writing. Duplicate entries are merged first: each would take its cell's whole step."""
    if param._sparse is None:
        return writable_array(param)
    if (stored := entries(param.detach())).pattern.has_duplicates:
        param._sparse = stored.distinct().like(stored.pattern).tensor()._sparse
    storage = param._sparse
    assert storage is not None
    if 0 in storage.values.strides or not storage.values.flags.writeable:  # as after ones(1).expand(nnz)
        storage = param._sparse = storage.sharing_indices(storage.pattern, storage.values.copy())
    values = wrap(storage.values)
    values._counter = param._shared_version()
    return writable_array(values)


def aligned(tensor: Tensor, storage: SparseStorage | None) -> Array:
    """The cells of a tensor in any layout that match `storage.values`, or all of them for None."""
    if storage is None:
        return (tensor if tensor._sparse is None else tensor.to_dense())._array
    return values_at(tensor, storage.pattern)._array.reshape(storage.values.shape)


def as_reals(array: Array) -> Array:
    """A view in which a complex number is two real ones."""
    return array[..., None].view(array.real.dtype) if array.dtype.kind == "c" else array
