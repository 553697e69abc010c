"""Subclasses of Tensor: making instances, and the defaults of the two protocols by which they override ops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from atenshim._core.arguments import int_tuple
from atenshim._core.base import TensorBase
from atenshim._core.overriding import (
    DisableTorchDispatch,
    DisableTorchFunction,
    keep_subclass,
    prepare_subclass,
    retyped,
)
from atenshim._core.registry import attach, attach_as
from atenshim._core.size import Size
from atenshim._core.storage import Placeholder
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim._primitives.checks import require_tensor
from atenshim._primitives.options import resolve
from atenshim.c10 import Device, Layout, MemoryFormat, ScalarType
from atenshim.c10.device import DeviceLike

Subclass = TypeVar("Subclass", bound=Tensor)


def make_subclass(cls: type[Subclass], data: Tensor, require_grad: bool = False) -> Subclass:
    """A leaf of class `cls` on the memory of `data`."""
    require_tensor("_make_subclass", "data", data)
    result: Subclass = retyped(data._alias(), cls)
    with DisableTorchFunction():
        return result.requires_grad_(require_grad)


@attach
def as_subclass(self: Tensor, cls: type[Subclass]) -> Subclass:
    """This tensor's memory and history, in an instance of `cls`."""
    with DisableTorchFunction():
        is_view = self.layout is Layout.Strided and not self.is_meta and not self._has_dispatch
        result: Subclass = retyped(self.view(self._shape) if is_view else self._alias(with_history=True), cls)
    return result


@dataclass
class Wrapped(Placeholder):
    """Describes a wrapper subclass, whose data is its own business."""

    shape: Size
    dtype: ScalarType
    layout: Layout
    device: Device
    strides: tuple[int, ...] | None = None
    offset: int = 0

    def bring_back(self, tensor: TensorBase) -> None:
        raise NotImplementedError(
            f"this call reads a tensor's memory directly, so it cannot be offered to the __torch_dispatch__ of a "
            f"wrapper subclass ({type(tensor).__name__} of size {list(self.shape)}). Unwrap the tensor first."
        )


def make_wrapper_subclass(
    cls: type[Subclass],
    size: Shape,
    strides: Shape | None = None,
    storage_offset: int | None = None,
    memory_format: MemoryFormat | None = None,
    dtype: ScalarType | None = None,
    layout: Layout | None = None,
    device: DeviceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Subclass:
    """An instance of `cls` that has a tensor's description and no data. Its `__torch_dispatch__` gets every op."""
    if not (isinstance(cls, type) and issubclass(cls, Tensor) and cls._has_dispatch):
        raise TypeError(
            f"a wrapper's class has to derive from Tensor and define __torch_dispatch__, and {cls!r} does not"
        )
    if memory_format not in (None, MemoryFormat.Contiguous) and strides is None:
        raise NotImplementedError(f"_make_wrapper_subclass(): give strides in place of {memory_format}")
    request = resolve({"dtype": dtype, "layout": layout, "device": device, "pin_memory": pin_memory})
    shape, steps = Size(int_tuple((), size)), None if strides is None else int_tuple((), strides)
    described = Wrapped(shape, request.dtype, request.layout, request.device, steps, storage_offset or 0)
    wrapper = object.__new__(cls)._hold(described)
    with DisableTorchFunction():
        return wrapper.requires_grad_(requires_grad)


def _run_plainly(_cls: type[Tensor], func: Any, _types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
    """The default `__torch_dispatch__`: run the op on the operands' own memory."""
    with DisableTorchDispatch():
        return func(*args, **(kwargs or {}))


attach_as("_make_subclass", staticmethod(make_subclass))
attach_as("_make_wrapper_subclass", staticmethod(make_wrapper_subclass))
attach_as("__torch_function__", classmethod(keep_subclass))
attach_as("__torch_dispatch__", classmethod(_run_plainly))


def _on_subclass(cls: type[Tensor], /, **keywords: Any) -> None:
    super(Tensor, cls).__init_subclass__(**keywords)
    prepare_subclass(cls)


attach_as("__init_subclass__", classmethod(_on_subclass))
