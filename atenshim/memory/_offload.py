"""Moving a tensor's data to disk until its next use."""

from __future__ import annotations

import os
import threading
import weakref
from typing import Any

from atenshim._core.base import TensorBase
from atenshim._core.storage import IndexMemory, Placeholder, SparseStorage, Version
from atenshim._core.tensor import Tensor
from atenshim._core.views import View
from atenshim._kernels.arrays import Array
from atenshim._primitives.meta import described
from atenshim.c10 import Layout, ScalarType
from atenshim.c10.device import CPU
from atenshim.memory._spill import Spill, Watched

_lock = threading.RLock()
_in_use = weakref.WeakValueDictionary[str, Spill]()  # by path: the files that hold some tensor's only copy


class Offloaded(Placeholder):
    """Aliases such as `detach()` share this, and so come back to the same memory."""

    layout, device, knows_strides = Layout.Strided, CPU, False

    def __init__(self, tensor: Tensor, spill: Spill) -> None:
        self.shape, self.dtype = tensor.shape, tensor.dtype
        self.data: Spill | Array = spill

    def bring_back(self, tensor: TensorBase) -> None:
        with _lock:
            if isinstance(self.data, Spill):
                (self.data,) = self.data.read()
            tensor._hold(self.data)


def _on_disk(name: str) -> Any:
    def get(storage: SparseStorage) -> Any:
        with _lock:
            if isinstance(storage, OffloadedSparse):
                storage.bring_back()
        return getattr(storage, name)

    return property(get)


class OffloadedSparse(SparseStorage):
    """A storage turns into this class and back in place, since a sparse tensor's aliases share their storage."""

    spill: Spill
    description: Tensor
    coalesced: bool
    values, _pattern, _public = map(_on_disk, ("values", "_pattern", "_public"))

    @property
    def dtype(self) -> ScalarType:
        return self.description.dtype

    @property
    def nnz(self) -> int:
        return self.description._nnz()

    def bring_back(self) -> None:
        *indices, values = self.spill.read()
        _refill(self, [IndexMemory(index, Version()) for index in indices], values, self.coalesced)


def _refill(storage: SparseStorage, indices: list[IndexMemory], values: Array, coalesced: bool) -> None:
    counts = {name: getattr(storage, name) for name in SparseStorage.COUNTS}
    storage.__dict__ = vars(SparseStorage.unchecked(storage.layout, storage.shape, indices, values, coalesced)) | counts
    storage.__class__ = SparseStorage


def require_tensor(input: Tensor) -> Tensor:
    if not isinstance(input, Tensor):
        raise TypeError(f"expected a Tensor, not {type(input).__name__}")
    return input


def _spill_of(tensor: Tensor) -> Spill | None:
    if isinstance(tensor._sparse, OffloadedSparse):
        return tensor._sparse.spill
    data = tensor._placeholder.data if isinstance(tensor._placeholder, Offloaded) else None
    return data if isinstance(data, Spill) else None


def offload_path(input: Tensor) -> str | None:
    """The file that holds the tensor's data, or None while that is in memory."""
    return None if (spill := _spill_of(require_tensor(input))) is None else spill.path


def offload(input: Tensor, path: str | os.PathLike[str]) -> None:
    """Write the tensor's data to `path` and free its memory. The next use reads it back, and leaves the file.

    Memory that a view, a NumPy array or a recorded graph also uses could not be freed, so such a tensor is refused.
    """
    target = os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        raise ValueError(f"path must name a regular file, not '{os.fspath(path)}'")
    with _lock:
        if offload_path(input) == target:
            return
        if target in _in_use:
            raise FileExistsError(f"{target} holds the only copy of another offloaded tensor")
        # Only letting go of the memory shows whether it is shared, so the data waits beside `path` until then.
        draft = os.path.join(os.path.dirname(target), f".offload.{os.urandom(6).hex()}")
        try:
            spill = _offload_strided(input, draft) if input._sparse is None else _offload_sparse(input, draft)
            os.replace(draft, target)
            spill.path, _in_use[target] = target, spill
        except BaseException as error:
            if offload_path(input) == draft:
                _ = input._array if input._sparse is None else input._sparse.values
            if os.path.exists(draft):
                os.unlink(draft)
            if isinstance(error, OSError) and error.filename == draft:
                error.filename = os.fspath(path)
            raise


def _shared() -> RuntimeError:
    return RuntimeError(
        "cannot offload a tensor whose memory is also used by a view, a NumPy array or a recorded graph; "
        "delete those first, or offload a clone()"
    )


def _leave_base(tensor: Tensor) -> None:
    """A view may go to disk if it is all that keeps its base alive."""
    _ = tensor.requires_grad  # catches up with writes to the base
    if tensor._view is None:
        return
    base, steps = weakref.ref(tensor._view.base), tensor._view.steps if tensor._view.is_followed else None
    tensor._set_view(None)
    if (survivor := base()) is not None:
        tensor._set_view(View(survivor, steps))
        raise _shared()


def _offload_strided(tensor: Tensor, path: str) -> Spill:
    watched = Watched(tensor._array)
    if watched.is_borrowed and tensor._shared_version().escaped:
        raise _shared()
    _leave_base(tensor)
    spill = Spill([tensor._array], path)
    tensor._hold(Offloaded(tensor, spill))
    if (array := watched.survivor()) is not None:
        tensor._hold(array)
        raise _shared()
    return spill


def _offload_sparse(tensor: Tensor, path: str) -> Spill:
    storage = tensor._sparse
    assert storage is not None
    if storage.origin is not None:
        raise _shared()
    coalesced, description = storage.pattern.coalesced, described(tensor, tensor.dtype)
    tensor._shared_version().check_loans(storage.values)
    versions = [memory.version for memory in storage.public_indices()]
    versions[-1].pattern = None
    arrays = [*(memory.array for memory in storage.public_indices()), storage.values]
    watched = [Watched(array) for array in arrays]
    if watched[-1].is_borrowed and tensor._shared_version().escaped:
        raise _shared()
    spill = Spill(arrays, path)
    kept = {name: getattr(storage, name) for name in ("layout", "shape", "block", "indexed_dim", *SparseStorage.COUNTS)}
    storage.__class__ = OffloadedSparse
    storage.__dict__ = {**kept, "spill": spill, "description": description, "coalesced": coalesced}
    del arrays
    survivors = [each.survivor() for each in watched]
    if any(array is not None for array in survivors):
        pairs = zip(survivors, spill.read(), strict=True)
        *indices, values = (copy if array is None else array for array, copy in pairs)
        _refill(storage, list(map(IndexMemory, indices, versions)), values, coalesced)
        raise _shared()
    return spill
