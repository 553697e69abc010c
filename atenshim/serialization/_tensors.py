"""Tensors from the calls that torch's pickles make. Every argument comes from the file, and is checked."""

from __future__ import annotations

from dataclasses import dataclass, field
from pickle import UnpicklingError
from typing import Any, NamedTuple, TypeVar

from atenshim._core.storage import Version
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._primitives.buffers import extent, strided_array
from atenshim._primitives.meta import meta_tensor
from atenshim._python.pickling import from_components, is_user_attribute
from atenshim._python.storage import STORAGE_TYPES, StorageType, TypedStorage, UntypedStorage
from atenshim._python.subclasses import make_subclass, make_wrapper_subclass
from atenshim.c10 import Device, Layout, ScalarType
from atenshim.c10.device import DeviceLike, usable_device
from atenshim.c10.limits import MAX_DIMS, check_shape
from atenshim.nn.parameter import Parameter

Value = TypeVar("Value")


class StorageId(NamedTuple):
    """A persistent id, by which the pickle refers to bytes outside it."""

    tag: str
    kind: type  # UntypedStorage, or a class such as FloatStorage
    key: str
    location: str
    elements: int

    @classmethod
    def checked(cls, saved_id: Any) -> StorageId:
        fields = _expect(saved_id, tuple)
        if any(extra is not None for extra in fields[5:]):
            raise RuntimeError("it has views of storages, which torch stopped writing in version 0.4")
        if fields[1] is not UntypedStorage:
            _expect(fields[1], StorageType)
        return cls(*map(_expect, fields, (str, type, str, str, int)))

    @property
    def dtype(self) -> ScalarType:
        return getattr(self.kind, "dtype", ScalarType.Byte)

    @property
    def nbytes(self) -> int:
        return self.elements * self.dtype.itemsize


@dataclass
class Storage:
    """What a `map_location` function receives and returns."""

    memory: Array | None  # None on the meta device
    dtype: ScalarType
    version: Version = field(default_factory=Version)

    def to(self, device: DeviceLike) -> Storage:
        return self if usable_device(device).is_cpu() else Storage(None, self.dtype)

    def as_loaded(self, named: StorageId) -> Storage | UntypedStorage:
        """What the pickle gets: a real storage, which the file may also hold bare, unless it is on the meta device."""
        if self.memory is None:
            return Storage(None, named.dtype)
        kind = UntypedStorage if named.kind is UntypedStorage else TypedStorage
        return object.__new__(kind)._attach(self.memory, self.version, named.dtype)

    def cpu(self) -> Storage:
        return self

    def cuda(self, device: DeviceLike | None = None) -> Storage:
        return self.to("cuda" if device is None else device)


def _expect(value: Any, kind: type[Value]) -> Value:
    if not isinstance(value, kind):
        raise RuntimeError(f"it has a {type(value).__name__} where a {kind.__name__} belongs")
    return value


def _sizes(value: Any) -> tuple[int, ...]:
    if len(_expect(value, tuple)) > MAX_DIMS or not all(type(size) is int and 0 <= size < 2**63 for size in value):
        raise RuntimeError(f"it has a size, stride or offset that is not up to {MAX_DIMS} non-negative integers")
    return tuple(value)


def require_backing(tensor: Tensor) -> None:
    """An expanded tensor may be far larger than the file, so loading must not walk through one."""
    if not _expect(tensor, Tensor).is_meta and tensor.numel() > 1 << 16:
        span = extent(tensor._shape, tensor.stride())
        if tensor.numel() > MAX_DIMS * span:
            raise RuntimeError(f"it expands {span} elements to size {list(tensor.shape)}")


def _strided(storage: Any, dtype: ScalarType, offset: Any, size: Any, stride: Any) -> Tensor:
    shape, steps, (offset,) = _sizes(size), _sizes(stride), _sizes((offset,))
    check_shape(shape)
    if isinstance(storage, Storage):
        return meta_tensor(shape, dtype)
    whole = _expect(storage, UntypedStorage)._elements(dtype)
    return wrap(strided_array(whole._array, offset, shape, steps))._share_version(whole._shared_version())


def rebuild_tensor_v3(
    storage: Any, offset: Any, size: Any, stride: Any, requires_grad: Any, _hooks: Any, dtype: Any, flags: Any = None
) -> Tensor:
    tensor = _strided(storage, _expect(dtype, ScalarType), offset, size, stride)
    if flags is not None and _expect(flags, dict) and not tensor.is_meta:  # torch conjugates and negates lazily
        require_backing(tensor)
        tensor = tensor.conj() if flags.get("conj") is True else tensor
        tensor = tensor.neg() if flags.get("neg") is True else tensor
    return tensor.requires_grad_(requires_grad)


def rebuild_tensor_v2(
    storage: Any, offset: Any, size: Any, stride: Any, requires_grad: Any, hooks: Any, flags: Any = None
) -> Tensor:
    return rebuild_tensor_v3(storage, offset, size, stride, requires_grad, hooks, storage.dtype, flags)


def rebuild_tensor(storage: Any, offset: Any, size: Any, stride: Any) -> Tensor:
    return rebuild_tensor_v2(storage, offset, size, stride, False, None)


def rebuild_meta_tensor_no_storage(dtype: Any, size: Any, stride: Any, requires_grad: Any) -> Tensor:
    return rebuild_tensor_v2(Storage(None, dtype), 0, size, stride, requires_grad, None)


def rebuild_sparse_tensor(layout: Any, data: Any) -> Tensor:
    count = 2 if _expect(layout, Layout) is Layout.Sparse else 3
    size, *flag = _expect(data, tuple)[count:]
    *indices, values = (_expect(part, Tensor) for part in data[:count])
    for index in indices:
        require_backing(index)
    coalesced = any(claim is True for claim in flag)
    tensor = from_components(layout, [*indices, values.detach()], _sizes(size), coalesced)
    return tensor.requires_grad_(values.requires_grad)


def _with_state(tensor: Tensor, state: Any) -> Tensor:
    if hasattr(tensor, "__setstate__"):
        tensor.__setstate__(state)
        return tensor
    for attributes in state if isinstance(state, tuple) else (state,):  # a pair has the slots second
        for name, value in ({} if attributes is None else _expect(attributes, dict)).items():
            if not is_user_attribute(tensor, _expect(name, str)):
                raise UnpicklingError(f"it overwrites the attribute {name} of a tensor")
            setattr(tensor, name, value)
    return tensor


def rebuild_parameter(data: Any, requires_grad: Any, _hooks: Any) -> Tensor:
    return Parameter(data, requires_grad)


def rebuild_parameter_with_state(data: Any, requires_grad: Any, _hooks: Any, state: Any) -> Tensor:
    return _with_state(Parameter(data, requires_grad), state)


def rebuild_wrapper_subclass(
    cls: Any, dtype: Any, size: Any, stride: Any, offset: Any, layout: Any, device: Any, requires_grad: Any
) -> Tensor:
    check_shape(shape := _sizes(size))
    options: dict[str, Any] = {
        "dtype": _expect(dtype, ScalarType),
        "layout": _expect(layout, Layout),
        "device": _expect(device, Device),
        "requires_grad": requires_grad,
    }
    wrapper: Tensor = make_wrapper_subclass(cls, shape, _sizes(stride), _sizes((offset,))[0], **options)
    return wrapper


def rebuild_from_type_v2(rebuild: Any, cls: Any, args: Any, state: Any) -> Tensor:
    if rebuild is rebuild_wrapper_subclass:
        return _with_state(rebuild(*_expect(args, tuple)), state)
    if not any(rebuild is known for known in _PLAIN):
        raise UnpicklingError("it builds a tensor subclass with a function that is not allowed")
    tensor = rebuild(*_expect(args, tuple))
    return _with_state(make_subclass(_expect(cls, type), tensor, tensor.requires_grad), state)


def get_layout(name: Any) -> Layout:
    return {repr(layout): layout for layout in Layout}[_expect(name, str)].require_storage()


_PLAIN = (rebuild_tensor, rebuild_tensor_v2, rebuild_tensor_v3, rebuild_meta_tensor_no_storage, rebuild_sparse_tensor)

GLOBALS: dict[str, Any] = {
    **{f"torch._utils._{make.__name__}": make for make in (*_PLAIN, rebuild_parameter, rebuild_parameter_with_state)},
    "torch._utils._rebuild_wrapper_subclass": rebuild_wrapper_subclass,
    "torch._tensor._rebuild_from_type_v2": rebuild_from_type_v2,
    "torch.serialization._get_layout": get_layout,
    "torch.storage.UntypedStorage": UntypedStorage,
    "torch.storage.TypedStorage": TypedStorage,
    # A name that comes twice is written in its later form.
    **{
        f"{home}.{dtype.name}Storage": kind for home in ("torch.cuda", "torch") for dtype, kind in STORAGE_TYPES.items()
    },
}
