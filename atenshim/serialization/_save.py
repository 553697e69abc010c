"""Writing a checkpoint."""

from __future__ import annotations

import io
import os
import pickle
from collections import OrderedDict
from contextlib import nullcontext
from typing import IO, Any, BinaryIO, cast

import numpy as np

from atenshim._core.size import Size
from atenshim._core.tensor import Tensor
from atenshim._files import replacing
from atenshim._kernels.arrays import Array
from atenshim._primitives.buffers import address, root_buffer
from atenshim._primitives.meta import components
from atenshim._python.pickling import user_attributes
from atenshim._python.storage import STORAGE_TYPES, TypedStorage, UntypedStorage
from atenshim._python.subclasses import Wrapped
from atenshim.c10 import Layout
from atenshim.nn.parameter import Parameter
from atenshim.serialization import _tensors
from atenshim.serialization._archive import write_archive
from atenshim.serialization._flat import write_flat
from atenshim.serialization._names import torch_name
from atenshim.serialization._tensors import StorageId

DEFAULT_PROTOCOL = 2
_Call = tuple[Any, tuple[Any, ...]]


def save(
    obj: object,
    f: str | os.PathLike[str] | IO[bytes],
    pickle_module: Any = pickle,
    pickle_protocol: int = DEFAULT_PROTOCOL,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Write `obj` as torch does. If this fails, a file that was already at the path stays whole."""
    if not isinstance(f, str | os.PathLike) and not hasattr(f, "write"):
        raise AttributeError(f"f must be a path or a file that can be written to, not {type(f).__name__}")
    if pickle_module is not pickle:
        raise NotImplementedError(f"save() pickles with the standard pickle module only, not {pickle_module!r}")
    pickler = _Pickler(pickled := io.BytesIO(), pickle_protocol)
    pickler.is_flat = not _use_new_zipfile_serialization
    pickler.dump(obj)
    storages = {named.key: memory for named, memory in pickler.storages.values()}
    with replacing(f) if isinstance(f, str | os.PathLike) else nullcontext(cast(BinaryIO, f)) as file:
        if pickler.is_flat:
            counts = {named.key: named.elements for named, _ in pickler.storages.values()}
            write_flat(file, pickled.getvalue(), storages, counts)
        else:
            write_archive(file, pickled.getvalue(), storages)


class _Pickler(pickle._Pickler):
    """The pickler that is written in Python, since the other cannot name a global without importing it."""

    is_flat = False
    write: Any
    memoize: Any

    def __init__(self, file: BinaryIO, protocol: int) -> None:
        super().__init__(file, protocol)
        self.storages: dict[object, tuple[StorageId, Array]] = {}

    def save(self, obj: Any, save_persistent_id: bool = True) -> None:
        if id(obj) in self.memo or (name := torch_name(obj)) is None:  # type: ignore[attr-defined]
            super().save(obj, save_persistent_id)  # type: ignore[misc]
        else:
            self.write(pickle.GLOBAL + "{}\n{}\n".format(*name).encode())
            self.memoize(obj)

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, UntypedStorage):
            kind = STORAGE_TYPES.get(obj.dtype, UntypedStorage) if isinstance(obj, TypedStorage) else UntypedStorage
            obj = self.stored(obj._elements()._array, kind)
        return (*obj, *[None] * self.is_flat) if type(obj) is StorageId else None

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Layout):
            return _tensors.get_layout, (repr(obj),)
        if type(obj) is Size:
            return Size, (tuple(obj),)
        if not isinstance(obj, Tensor) or type(obj).__reduce_ex__ not in _STANDARD_REDUCERS:
            return NotImplemented
        state: Any = user_attributes(obj) if type(obj).__getstate__ is Tensor.__getstate__ else obj.__getstate__()
        if type(obj) is Parameter:
            args: tuple[Any, ...] = (obj.detach(), obj.requires_grad, OrderedDict())
            if state:
                return _tensors.rebuild_parameter_with_state, (*args, state)
            return _tensors.rebuild_parameter, args
        rebuild, arguments = self.plain(obj)
        if type(obj) is Tensor and not state:
            return rebuild, arguments
        return _tensors.rebuild_from_type_v2, (rebuild, type(obj), arguments, state or None)

    def plain(self, tensor: Tensor) -> _Call:
        if isinstance(tensor._placeholder, Wrapped):
            shown = (tuple(tensor.shape), tensor.stride(), tensor.storage_offset(), tensor.layout, tensor.device)
            return _tensors.rebuild_wrapper_subclass, (type(tensor), tensor.dtype, *shown, tensor.requires_grad)
        if tensor.layout is not Layout.Strided:
            *indices, values = components(tensor)
            flag = [not tensor.is_meta and tensor.is_coalesced()] if tensor.is_sparse else []
            values = values.detach().requires_grad_(tensor.requires_grad)
            return _tensors.rebuild_sparse_tensor, (tensor.layout, (*indices, values, tensor.shape, *flag))
        dtype, geometry = tensor.dtype, (tensor._shape, tensor.stride(), tensor.requires_grad)
        if tensor.is_meta:
            return _tensors.rebuild_meta_tensor_no_storage, (dtype, *geometry)
        buffer, offset = root_buffer(tensor)
        named = self.stored(buffer, STORAGE_TYPES.get(dtype, UntypedStorage))
        args: tuple[Any, ...] = (named, offset, *geometry, OrderedDict())
        if named.kind is UntypedStorage:
            return _tensors.rebuild_tensor_v3, (*args, dtype)
        return _tensors.rebuild_tensor_v2, args

    def stored(self, buffer: Array, kind: type) -> StorageId:
        """The id of a buffer, which the file will hold once."""
        if (key := (address(buffer), len(buffer), buffer.dtype, kind)) not in self.storages:
            elements = buffer.nbytes if kind is UntypedStorage else len(buffer)
            named = StorageId("storage", kind, str(len(self.storages)), "cpu", elements)
            self.storages[key] = named, buffer.view(np.uint8)
        return self.storages[key][0]


_STANDARD_REDUCERS = (Tensor.__reduce_ex__, Parameter.__reduce_ex__)
