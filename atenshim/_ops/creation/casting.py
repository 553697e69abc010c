"""Copies, and changes of dtype and device."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.derivative import primitive
from atenshim._core.mutation import overwrite
from atenshim._core.registry import attach, attach_as, method, op
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._primitives.allocation import cast_array
from atenshim._primitives.meta import described
from atenshim._primitives.options import as_dtype
from atenshim.c10 import Layout, MemoryFormat, ScalarType, TensorOptions
from atenshim.c10.device import CPU, META, DeviceLike, refuse_pinning, usable_device


@primitive(takes_sparse=True, input=lambda g: g)
def _to_copy(input: Tensor, dtype: ScalarType, memory_format: MemoryFormat | None) -> Array:
    return cast_array(input._array, dtype, memory_format)


@primitive(takes_sparse=True, input=lambda g: g)
def _clone(input: Tensor, memory_format: MemoryFormat | None) -> Array:
    return cast_array(input._array, input.dtype, memory_format)


@op
def clone(input: Tensor, *, memory_format: MemoryFormat | None = None) -> Tensor:
    """A copy with memory of its own, through which gradients flow back."""
    return described(input, input.dtype) if input._placeholder and input.is_meta else _clone(input, memory_format)


@method(name="_to_copy")
def converted(
    input: Tensor,
    *,
    dtype: ScalarType | None = None,
    layout: Layout | None = None,
    device: DeviceLike | None = None,
    pin_memory: bool | None = None,
    non_blocking: bool = False,  # noqa: ARG001 - see `to`
    memory_format: MemoryFormat | None = None,
) -> Tensor:
    """A copy in `dtype`, on `device`."""
    refuse_pinning(pin_memory)
    if layout not in (None, input.layout):
        raise RuntimeError(f"a copy cannot change the layout from {input.layout} to {layout}; use to_sparse()")
    dtype = dtype or input.dtype
    if (input.device if device is None else usable_device(device)) is META:
        return described(input, dtype).requires_grad_(input.requires_grad and dtype.is_inexact)
    return _to_copy(input, dtype, memory_format) if input._sparse is None else input._sparse_copy(dtype, memory_format)


@method(overloads="device dtype other dtype_layout")
def to(
    input: Tensor,
    *args: Any,
    tensor: Tensor | None = None,
    device: DeviceLike | None = None,
    dtype: ScalarType | None = None,
    non_blocking: bool = False,  # noqa: ARG001 - a CPU copy has finished when it returns, which either value allows
    copy: bool = False,
    memory_format: MemoryFormat | None = None,
) -> Tensor:
    """The tensor in another dtype or on another device, or the tensor itself if nothing changes.

    Call `to(dtype)`, `to(device, dtype)` or `to(tensor)`, each optionally followed by non_blocking and copy.
    """
    has_keywords = copy or memory_format or dtype or device is not None or tensor is not None
    if len(args) == 1 and not has_keywords and (args[0] is input.dtype or args[0] is input.device):
        return input
    flags = []
    for arg in args if tensor is None else (tensor, *args):
        if isinstance(arg, (ScalarType, type)):
            dtype = as_dtype(arg)
        elif isinstance(arg, Tensor):
            device, dtype = arg.device, arg.dtype
        elif isinstance(arg, TensorOptions):
            if arg.has_layout() and arg.layout() is not input.layout:
                raise RuntimeError(f"to() cannot change the layout from {input.layout} to {arg.layout()}")
            refuse_pinning(arg.pinned_memory())
            device, dtype = arg.keywords().get("device"), arg.keywords().get("dtype")
        elif isinstance(arg, bool):
            flags.append(arg)
        elif arg is not None:
            device = arg
    dtype = input.dtype if dtype is None else as_dtype(dtype)
    destination = input.device if device is None else usable_device(device)
    keeps_format = memory_format in (None, MemoryFormat.Preserve) or input.is_contiguous(memory_format)
    if dtype is input.dtype and destination is input.device and keeps_format and not (copy or any(flags[1:])):
        return input
    return converted(
        input, dtype=dtype, device=None if destination is input.device else destination, memory_format=memory_format
    )


def _caster(dtype: ScalarType) -> Callable[..., Tensor]:
    def cast(self: Tensor, *, memory_format: MemoryFormat | None = None) -> Tensor:
        return to(self, dtype) if memory_format is None else to(self, dtype, memory_format=memory_format)

    cast.__doc__ = f"The tensor as {dtype.row.python_name}, or the tensor itself if it is that already."
    return cast


for _name in "Byte Char Short Int Long Half Float Double Bool BFloat16 ComplexFloat ComplexDouble".split():  # noqa: SIM905
    attach_as(_name.replace("Complex", "c").lower(), _caster(ScalarType[_name]))


@method
def type_as(input: Tensor, other: Tensor) -> Tensor:
    """The tensor in the dtype, and on the device, of `other`."""
    return to(input, other.device, other.dtype)


@attach
def toType(self: Tensor, dtype: ScalarType) -> Tensor:
    """C++'s spelling of `to(dtype)`."""
    return to(self, dtype)


@attach
def cpu(self: Tensor, memory_format: MemoryFormat | None = None) -> Tensor:
    """The same as `to("cpu")`."""
    return to(self, CPU, memory_format=memory_format)


@attach
def cuda(
    self: Tensor,
    device: DeviceLike | None = None,
    non_blocking: bool = False,
    memory_format: MemoryFormat | None = None,
) -> Tensor:
    """Raise an error, since there is no CUDA device."""
    return to(self, "cuda" if device is None else device, non_blocking=non_blocking, memory_format=memory_format)


@method(aliases="_pin_memory")
def pin_memory(input: Tensor) -> Tensor:
    """Raise an error, since memory can be pinned only for an accelerator."""
    refuse_pinning(True)
    return clone(input)


@method
def is_pinned(_input: Tensor) -> bool:
    """Always False: memory is pinned only for an accelerator."""
    return False


@method
def contiguous(input: Tensor, memory_format: MemoryFormat = MemoryFormat.Contiguous) -> Tensor:
    """The tensor itself if its memory is in the order of `memory_format`, and otherwise a copy that is."""
    return input if input.is_contiguous(memory_format) else clone(input, memory_format=memory_format)


@op
def detach(input: Tensor) -> Tensor:
    """An alias that shares the data and has no autograd history."""
    return input._detached()


@op
def detach_(input: Tensor) -> Tensor:
    """Cut the tensor off from its autograd history, making it a leaf."""
    if input._view is not None and input._view.is_followed:
        raise RuntimeError("a view cannot be detached in place; detach() gives a new tensor")
    return input._drop_history()


@method
def copy_(input: Tensor, src: Tensor | float, non_blocking: bool = False) -> Tensor:  # noqa: ARG001 - see `to`
    """Overwrite the tensor with `src`, broadcast to its shape and cast to its dtype."""
    source = src if isinstance(src, Tensor) else input.new_full((), src)
    if source._shape != input._shape and broadcast_shapes(input._shape, source._shape) != input._shape:
        raise RuntimeError(f"copy_(): a source of size {list(source.shape)} doesn't broadcast to {list(input.shape)}")
    if input.is_meta:
        return input
    return overwrite(input, source if source.dtype is input.dtype else to(source, input.dtype))
