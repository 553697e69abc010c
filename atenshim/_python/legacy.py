"""The constructors and type names that predate `dtype=`: `Tensor(...)`, `FloatTensor`, `x.new()` and `x.type()`."""

from __future__ import annotations

import os
from typing import Any, Self, overload

import numpy as np

from atenshim._core.overriding import retyped
from atenshim._core.registry import attach, attach_as, export
from atenshim._core.size import Size
from atenshim._core.tensor import Tensor
from atenshim._ops.creation.construction import as_tensor
from atenshim._ops.creation.factories import zeros
from atenshim._ops.sparse.constructors import sparse_coo_tensor
from atenshim._python.storage import UntypedStorage, tensor_on
from atenshim.c10 import Device, Layout, ScalarType, get_default_dtype
from atenshim.c10.defaults import set_default_dtype
from atenshim.c10.device import CPU, CUDA_AS_CPU, DeviceLike, usable_device
from atenshim.c10.scalar_type import STORED


def _construct(
    dtype: ScalarType,
    layout: Layout,
    home: Device,
    /,
    *args: Any,
    size: Any = None,
    data: Any = None,
    device: DeviceLike | None = None,
    indices: Tensor | None = None,
    values: Tensor | None = None,
) -> Tensor:
    """Ints and a Size are sizes. Any other sequence, a tuple included, is data."""
    if device is not None and usable_device(device) is not home:
        raise RuntimeError(f"legacy constructor expects device type: {home} but device type: {device} was passed")
    if layout is not Layout.Sparse and not (indices is None and values is None):
        raise TypeError("only a sparse legacy constructor takes indices and values")
    args = (*args, *(named for named in (data, indices, values) if named is not None))
    if layout is Layout.Sparse and len(args) > 1 and isinstance(args[0], Tensor) and args[0].ndim:
        if args[0].dtype is not ScalarType.Long:
            raise RuntimeError(f"COO indices are int64, and these are {args[0].dtype}")
        return sparse_coo_tensor(*args, *[size] * (size is not None))  # the values keep their dtype, as in torch
    if size is not None:
        args = (*args, Size(size))
    if len(args) != 1 or isinstance(args[0], Size | int | np.integer):
        return zeros(*args or (0,), dtype=dtype, layout=layout, device=home)
    (data,) = args
    if layout is not Layout.Strided:
        raise TypeError("a sparse legacy constructor takes sizes, or indices and values; see sparse_coo_tensor()")
    if isinstance(data, UntypedStorage):
        return tensor_on(data, dtype)
    if isinstance(data, Tensor):
        if data.dtype is not dtype or data.layout is not layout:
            raise TypeError(f"expected a {layout} tensor of {dtype}, but got a {data.layout} tensor of {data.dtype}")
        return data.view(data._shape)
    if not hasattr(data, "__len__"):
        raise TypeError(f"a legacy constructor takes sizes or a sequence of data, not a {type(data).__name__}")
    return as_tensor(data, dtype, home)


class TensorType(type):
    """A class such as `FloatTensor`. It makes plain Tensors, and `isinstance` tests their dtype and layout."""

    dtype: ScalarType
    layout: Layout
    is_cuda: bool
    is_sparse: bool

    def __call__(cls, *args: Any, **kwargs: Any) -> Tensor:
        _require_available(cls)
        return _construct(cls.dtype, cls.layout, CPU, *args, **kwargs)

    def __instancecheck__(cls, instance: object) -> bool:
        return (
            isinstance(instance, Tensor)
            and (instance.dtype, instance.layout, instance.device) == (cls.dtype, cls.layout, CPU)
            and not cls.is_cuda
        )

    def __repr__(cls) -> str:
        return f"<class '{_type_name(cls.dtype, cls.layout, 'cuda' if cls.is_cuda else 'cpu')}'>"


def _require_available(kind: TensorType) -> None:
    if kind.is_cuda and os.environ.get(CUDA_AS_CPU) != "1":
        raise TypeError(
            f"type torch.cuda.{kind.__name__} not available: atenshim runs on the CPU. "
            "For a script that hard-codes cuda, use `atenshim run --cuda-as-cpu`."
        )


def _type_name(dtype: ScalarType, layout: Layout, device: str) -> str:
    place = "" if device == "cpu" else f"{device}."
    form = "" if layout is Layout.Strided else "sparse." if layout is Layout.Sparse else f"{layout.row.python_name}."
    return f"torch.{place}{form}{dtype.name}Tensor"


def tensor_types(module: str, layout: Layout = Layout.Strided, device: str = "cpu") -> tuple[TensorType, ...]:
    """The Byte, Char, Short, Int, Long, Half, Float, Double, Bool and BFloat16 classes, for a module to hold."""
    names = ("Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double", "Bool", "BFloat16")
    return tuple(_tensor_type(ScalarType[name], layout, device, module) for name in names)


def _tensor_type(dtype: ScalarType, layout: Layout, device: str, module: str) -> TensorType:
    traits = {"dtype": dtype, "layout": layout, "is_cuda": device == "cuda", "is_sparse": layout is Layout.Sparse}
    doc = f"The legacy constructor of {layout.row.python_name} {dtype.row.python_name} tensors."
    return TensorType(f"{dtype.name}Tensor", (), {"__module__": module, "__doc__": doc, **traits})


def _named_type(kind: object) -> TensorType:
    if kind is Tensor or kind == "torch.Tensor":
        return _tensor_type(get_default_dtype(), Layout.Strided, "cpu", __name__)
    if isinstance(kind, TensorType):
        return kind
    if not isinstance(kind, str):
        raise TypeError(f"{kind!r} names no tensor type: give a dtype, a class such as FloatTensor, or its name")
    for dtype in STORED:
        for layout in (Layout.Strided, Layout.Sparse) if kind.endswith(f".{dtype.name}Tensor") else ():
            for device in ("cpu", "cuda"):
                if kind == _type_name(dtype, layout, device):
                    return _tensor_type(dtype, layout, device, __name__)
    raise ValueError(f"invalid type: '{kind}'")


for _kind in tensor_types("atenshim"):
    export(_kind)


@attach
def __new__(cls: Any, *args: Any, **kwargs: Any) -> Self:  # type: ignore[misc]
    given = args[0] if len(args) == 1 and isinstance(args[0], Tensor) else None
    dtype = get_default_dtype() if given is None else given.dtype
    return retyped(_construct(dtype, Layout.Strided, CPU, *args, **kwargs), cls)


@attach
def new(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """The legacy constructor of this tensor's dtype, layout and device."""
    return _construct(self.dtype, self.layout, self.device, *args, **kwargs)


@overload
def _type(self: Tensor, dtype: None = None, non_blocking: bool = False) -> str: ...
@overload
def _type(self: Tensor, dtype: ScalarType | str | type, non_blocking: bool = False) -> Tensor: ...
def _type(self: Tensor, dtype: ScalarType | str | type | None = None, non_blocking: bool = False) -> Tensor | str:
    """The name of the tensor's type, or the tensor in the dtype of another. Its layout stays."""
    if dtype is None:
        return _type_name(self.dtype, self.layout, self.device.type)
    if isinstance(dtype, ScalarType):
        return self.to(dtype, non_blocking=non_blocking)
    kind = _named_type(dtype)
    return self.to("cuda" if kind.is_cuda else CPU, kind.dtype, non_blocking=non_blocking)


attach_as("type", _type)


@export
def typename(obj: Any, /) -> str:
    """The legacy name of a tensor's type, such as "torch.FloatTensor", or the name of any other object's."""
    if isinstance(obj, Tensor):
        return _type(obj)
    if isinstance(obj, ScalarType):
        return "torch.dtype"
    named = obj if hasattr(obj, "__qualname__") else type(obj)
    return str(named.__qualname__) if named.__module__ == "builtins" else f"{named.__module__}.{named.__qualname__}"


@export
def set_default_tensor_type(t: type | str, /) -> None:
    """The older spelling of `set_default_dtype`, which takes a type such as `DoubleTensor`."""
    _require_available(kind := _named_type(t))
    if kind.is_sparse:
        raise TypeError("a sparse type cannot be the default")
    set_default_dtype(kind.dtype)
