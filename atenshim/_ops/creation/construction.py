"""Tensors from Python data and NumPy arrays."""

from __future__ import annotations

from array import array as TypedArray
from typing import Any, Unpack

import numpy as np

from atenshim._core.entry import Form
from atenshim._core.registry import function, method
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._primitives.allocation import cast_array
from atenshim._primitives.options import Options, as_dtype, resolve
from atenshim._primitives.python_data import array_in_capsule, read_data
from atenshim.c10 import Layout, ScalarType, get_default_dtype
from atenshim.c10.device import DeviceLike
from atenshim.c10.scalar_type import FROM_NUMPY


@function
def tensor(data: Any, **options: Unpack[Options]) -> Tensor:
    """A tensor on a copy of `data`."""
    data = data if isinstance(data, np.ndarray) else Form.adopt(data)
    if isinstance(data, Tensor):
        request = resolve(options, data)
        return request.finish(data.detach().to(request.device, request.dtype, copy=True))
    array, inferred = read_data(data)
    request = resolve(options, inferred)
    if request.dtype.is_integer and array.size and not isinstance(data, np.ndarray | np.generic):
        _check_fits(array, request.dtype)
    return request.strided(array.shape, lambda _, __: cast_array(array, request.dtype))


def _check_fits(array: Array, dtype: ScalarType) -> None:
    if array.dtype == dtype.numpy or array.dtype.kind not in "iuf":
        return
    limits = np.iinfo(dtype.numpy)
    lowest = limits.min or -limits.max  # torch lets an unsigned type wrap a negative number
    if not lowest <= array.min().item() <= array.max().item() <= limits.max:
        raise RuntimeError(f"the data has a value that {dtype} cannot hold without overflow")


@function
def from_numpy(ndarray: Array) -> Tensor:
    """A tensor on the array's own memory."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"expected np.ndarray (got {type(ndarray).__name__})")
    if not ndarray.dtype.isnative:
        raise ValueError("this array's bytes are not in the machine's order; convert it with astype() first")
    dtype = FROM_NUMPY[ndarray.dtype]
    if not _is_shareable(ndarray):
        raise ValueError(
            f"the given numpy array has strides {ndarray.strides}, but a tensor's must be non-negative multiples of "
            "the element size; pass array.copy()"
        )
    array = ndarray.view(dtype.numpy, np.ndarray)  # our own header: the caller may reshape theirs in place
    if isinstance(ndarray.base, np.ndarray) and ndarray.base.nbytes != ndarray.nbytes:
        # Make it a root array, so that the tensor's storage, which `save` writes whole, is this part alone.
        array = np.lib.stride_tricks.as_strided(array.view(f"V{array.itemsize}")).view(array.dtype)
    return wrap(array)._mark_escaped()


def _is_shareable(array: Array) -> bool:
    return all(step >= 0 and not step % array.itemsize for step in array.strides)


@function
def as_tensor(data: Any, dtype: ScalarType | None = None, device: DeviceLike | None = None) -> Tensor:
    """`data` as a tensor, sharing its memory and history where the dtype allows."""
    data = data if isinstance(data, np.ndarray) else Form.adopt(data)
    if isinstance(data, np.ndarray) and _is_shareable(data):
        data = from_numpy(data)
    if isinstance(data, Tensor):
        return data if dtype is None and device is None else data.to(device=device, dtype=dtype)
    return tensor(data, dtype=dtype, device=device)


@function
def frombuffer(
    buffer: Any, *, dtype: ScalarType, count: int = -1, offset: int = 0, requires_grad: bool = False
) -> Tensor:
    """A 1-D tensor on the memory of an object with the buffer protocol. The offset is in bytes."""
    try:
        memory = memoryview(buffer).cast("B")
    except TypeError:
        raise ValueError(f"expected a contiguous buffer, but got a {type(buffer).__name__}") from None
    itemsize, available = as_dtype(dtype).itemsize, len(memory) - offset
    length = available if count < 0 else count * itemsize
    if offset < 0 or not 0 < length <= available or length % itemsize:
        raise ValueError(
            f"a buffer of {len(memory)} bytes does not hold {'a whole number of' if count < 0 else count} "
            f"{dtype} elements, at least one, from offset {offset}"
        )
    return from_numpy(np.frombuffer(memory[offset : offset + length], as_dtype(dtype).numpy)).requires_grad_(
        requires_grad
    )


@function
def asarray(
    obj: Any,
    *,
    dtype: ScalarType | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """The array API's `as_tensor`: `copy` demands or forbids a copy, and a buffer's bytes are read as `dtype`."""
    if isinstance(obj, np.ndarray) and _is_shareable(obj):
        obj = from_numpy(obj)
    elif isinstance(obj, bytes | bytearray | memoryview | TypedArray):
        obj = frombuffer(obj, dtype=dtype or get_default_dtype())
    elif type(obj).__name__ == "PyCapsule":
        obj = from_numpy(array_in_capsule(obj))
    elif hasattr(obj, "untyped"):  # a storage
        obj = from_numpy(np.asarray(obj))
    result = as_tensor(obj, dtype, device)
    if copy is False and result is not obj:
        kind = RuntimeError if isinstance(obj, np.generic) else ValueError
        raise kind(f"can't alias a {type(obj).__name__} as a {result.dtype} tensor on {result.device}")
    if copy and result is obj:
        result = result.clone()
    if requires_grad is None or requires_grad == result.requires_grad:
        return result
    return result.requires_grad_() if requires_grad else result.detach()


@method
def new_tensor(input: Tensor, data: Any, **options: Unpack[Options]) -> Tensor:
    """A copy of `data`, by default with this tensor's dtype and device."""
    request = resolve(options, input)._replace(layout=options.get("layout") or Layout.Strided)
    return tensor(data, **request._asdict())
