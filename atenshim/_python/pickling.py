"""`pickle`, `copy` and `deepcopy`. As in torch, history is dropped and only `deepcopy` keeps `grad`."""

from __future__ import annotations

import copy
import operator
from typing import Any, Self, SupportsIndex

import numpy as np

from atenshim._core.registry import attach
from atenshim._core.storage import SparseStorage
from atenshim._core.tensor import Tensor, wrap, wrap_sparse
from atenshim._kernels.arrays import Array
from atenshim._ops.sparse.constructors import sparse_compressed_tensor, sparse_coo_tensor
from atenshim._primitives.buffers import address, root_buffer, strided_array
from atenshim._primitives.meta import Meta, components, meta_tensor
from atenshim._python.subclasses import Wrapped, make_subclass, make_wrapper_subclass
from atenshim.c10 import Layout, ScalarType


def is_user_attribute(tensor: Tensor, name: str) -> bool:
    """Whether it is none of Tensor's own. A user's subclass may also take a method's name, such as `inner`."""
    if not hasattr(Tensor, name):
        return True
    is_users_class = type(tensor).__module__.partition(".")[0] != "atenshim"
    return is_users_class and name[0] != "_" and callable(getattr(Tensor, name))


def user_attributes(tensor: Tensor) -> dict[str, Any]:
    return {name: value for name, value in vars(tensor).items() if is_user_attribute(tensor, name)}


def from_components(layout: Layout, parts: Any, shape: Any, coalesced: bool | None = None) -> Tensor:
    """The inverse of `components`. It checks the indices."""
    if layout is Layout.Sparse:
        indices, values = parts
        return sparse_coo_tensor(indices, values, shape, is_coalesced=coalesced, device=values.device)
    pointers, indices, values = parts
    return sparse_compressed_tensor(pointers, indices, values, shape, layout=layout, device=values.device)


def from_array(array: Array, dtype: ScalarType, shape: tuple[int, ...]) -> Tensor:
    tensor = wrap((array if array.flags.writeable else array.copy("K")).view(dtype.numpy))
    if not array.flags.owndata:  # an out-of-band buffer is still the caller's
        tensor._mark_escaped()
    return tensor if array.shape == shape else tensor.expand(shape).detach()


def _contents(tensor: Tensor) -> tuple[Any, tuple[Any, ...]]:
    """A function and its arguments, which make a plain Tensor of the same values."""
    if isinstance(meta := tensor._placeholder, Meta):
        return meta_tensor, (tensor._shape, meta.dtype, meta.layout, meta.components)
    if tensor._sparse is not None:
        coalesced = tensor.is_sparse and tensor.is_coalesced()
        return from_components, (tensor.layout, components(tensor), tensor._shape, coalesced)
    array = tensor._array
    distinct = array[(*(slice(None if step else 1) for step in array.strides), ...)]  # an expanded dim goes once
    if tensor.dtype is ScalarType.BFloat16:  # NumPy offers out-of-band buffers for its own dtypes only
        distinct = distinct.view(np.uint16)
    return from_array, (distinct, tensor.dtype, array.shape)


def restore_tensor(cls: type[Tensor], requires_grad: bool, make: Any, args: tuple[Any, ...]) -> Tensor:
    return make_subclass(cls, make(*args), requires_grad)


def wrapper_arguments(wrapper: Tensor) -> tuple[Any, ...]:
    """What `make_wrapper_subclass` takes to make its like."""
    held = wrapper._placeholder
    assert held is not None
    shown = (wrapper._shape, held.strides, held.offset, None, held.dtype, held.layout, held.device)
    return type(wrapper), *shown, False, wrapper._requires_grad


@attach
def __reduce_ex__(self: Tensor, protocol: SupportsIndex, /) -> tuple[Any, ...]:
    if isinstance(self._placeholder, Wrapped):
        return make_wrapper_subclass, wrapper_arguments(self), user_attributes(self) or None
    if operator.index(protocol) >= 5 and not self.is_meta:  # the memory itself may be handed out of band
        self._mark_escaped()
    return restore_tensor, (type(self), self.requires_grad, *_contents(self)), user_attributes(self) or None


@attach
def __copy__(self: Tensor) -> Self:  # type: ignore[misc]
    result = make_subclass(type(self), self, self.requires_grad)
    vars(result).update(user_attributes(self))
    return result


def _copied_data(tensor: Tensor, memo: dict[Any, Any]) -> Tensor:
    if tensor.is_meta or isinstance(tensor._placeholder, Wrapped):
        return tensor
    if (storage := tensor._sparse) is not None:
        tensor._shared_version().check_loans(storage.values)
        return wrap_sparse(SparseStorage(storage.pattern, storage.values.copy()))
    buffer, offset = root_buffer(tensor)
    if (key := (address(buffer), buffer.nbytes)) not in memo:  # tensors that share memory have copies that do
        memo[key] = buffer, wrap(buffer).clone()
    whole = memo[key][1]
    result = wrap(strided_array(whole._array.view(buffer.dtype), offset, tensor._shape, tensor.stride()))
    return result._share_version(whole._shared_version())


@attach
def __deepcopy__(self: Tensor, memo: dict[Any, Any]) -> Self:  # type: ignore[misc]
    if not self.is_leaf:
        raise RuntimeError("deepcopy takes graph leaves only, and this tensor has a history; use detach()")
    result = memo[id(self)] = make_subclass(type(self), _copied_data(self, memo), self.requires_grad)
    vars(result).update(copy.deepcopy({**user_attributes(self), "_grad": self._grad}, memo))
    return result
