"""The numbers that an optimizer trains in a parameter: all of a dense one, and the stored values of a sparse one."""

from __future__ import annotations

from atenshim._core.mutation import writable_array
from atenshim._core.sparse_views import SparseView
from atenshim._core.sparse_writes import overlaps_itself
from atenshim._core.storage import SparseStorage
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._primitives.entries import entries, storage_of, values_at


def trained_values(param: Tensor) -> Array:
    """For writing. Duplicate entries are merged first: each would take its cell's whole step."""
    if param._sparse is None:
        if param._placeholder is not None:  # a conjugated view has no memory of its own to step in
            param._placeholder.bring_back(param)
        return writable_array(param)
    storage = storage_of(param)
    if isinstance(storage, SparseView) and not storage.shares_values:
        storage.leave_root()  # its values are gathered anew whenever the root changes, which would undo the steps
    if (stored := entries(param.detach())).pattern.has_duplicates:
        storage.replace(storage_of(stored.distinct().like(stored.pattern).tensor()))
    if overlaps_itself(storage.values) or not storage.values.flags.writeable:  # as after ones(1).expand(nnz)
        storage.replace(storage.sharing_indices(storage.pattern, storage.values.copy()))
    return writable_array(wrap(storage.values)._share_version(param._shared_version()))


def aligned(tensor: Tensor, storage: SparseStorage | None) -> Array:
    """The cells of a tensor in any layout that match `storage.values`, or all of them for None."""
    if storage is None:
        return (tensor if tensor._sparse is None else tensor.to_dense())._array
    return values_at(tensor, storage.pattern)._array.reshape(storage.values.shape)


def as_reals(array: Array) -> Array:
    """A view in which a complex number is two real ones."""
    return array[..., None].view(array.real.dtype) if array.dtype.kind == "c" else array
