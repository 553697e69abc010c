"""Tensors that a Module registers when they are assigned to it."""

from __future__ import annotations

from typing import Any, NoReturn, Self, SupportsIndex, TypeGuard

import atenshim
from atenshim._core.overriding import disabled_torch_function
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike


class _Registered(Tensor):
    __torch_function__ = disabled_torch_function  # type: ignore[assignment]  # ops give plain tensors

    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        """`__new__` does the work, because that is where subclasses written for torch pass their data."""

    @classmethod
    def _on(cls, data: Tensor | None, requires_grad: bool) -> Self:
        return Tensor._make_subclass(cls, atenshim.empty(0) if data is None else data, requires_grad)


class Parameter(_Registered):
    """A leaf on the memory of `data`, in any layout."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        return cls._on(data, requires_grad)

    def __repr__(self) -> str:  # type: ignore[override]
        return f"Parameter containing:\n{super().__repr__()}"

    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        """Unlike a plain tensor's copy, this has no gradient and shares no memory with other copies."""
        return self._on(self.detach().clone(), self.requires_grad)


class Buffer(_Registered):
    """`module.name = Buffer(data)` is `module.register_buffer("name", data)`."""

    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Self:
        buffer = cls._on(data, data is not None and data.requires_grad)
        buffer.persistent = persistent
        return buffer


def empty_parameter(shape: Shape, device: DeviceLike | None, dtype: ScalarType | None) -> Parameter:
    """A Parameter of this size, for a layer to initialise."""
    return Parameter(atenshim.empty(shape, device=device, dtype=dtype))


# What an uninitialized tensor allows: its properties, and changes of dtype and device.
_WITHOUT_A_SHAPE = {
    *("__get__", "__set__", "copy_", "is_complex", "is_floating_point", "get_device", "to", "cpu", "cuda", "type"),
    *("half", "bfloat16", "float", "double", "char", "short", "int", "long"),
}


class UninitializedTensorMixin(_Registered):
    """A tensor that has a dtype and a device, but no shape until `materialize` gives it one."""

    cls_to_become: type[Tensor]

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        if func.__name__ not in _WITHOUT_A_SHAPE:
            raise ValueError(
                f"{func.__name__}() met an uninitialized parameter, which has no data yet: call its module once, or "
                "load a state dict into it"
            )
        return disabled_torch_function(func, types, args, kwargs)

    def materialize(
        self, shape: int | Shape, device: DeviceLike | None = None, dtype: ScalarType | None = None
    ) -> None:
        """Become an ordinary parameter or buffer of that shape, with unset values. The object stays the same."""
        data = atenshim.empty(shape, device=device or self.device, dtype=dtype or self.dtype)
        self.__class__ = self.cls_to_become  # type: ignore[assignment]
        self.data = data

    @property
    def shape(self) -> NoReturn:
        raise RuntimeError(f"{self!r} has no shape yet: call its module once, or load a state dict into it")

    def size(self, dim: int | None = None) -> Any:
        return self.data.size(dim)

    def share_memory_(self) -> NoReturn:
        raise RuntimeError(f"{self!r} has no memory to share yet: call its module once first")

    def __repr__(self) -> str:  # type: ignore[override]
        return f"<{type(self).__name__}>"

    def __reduce_ex__(self, _protocol: SupportsIndex, /) -> tuple[Any, ...]:
        return type(self), (self.requires_grad, self.device, self.dtype)

    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        return type(self)(self.requires_grad, self.device, self.dtype)


class UninitializedParameter(UninitializedTensorMixin, Parameter):
    """A lazy module's parameter, before the first input has shown what shape it needs."""

    cls_to_become = Parameter

    def __new__(
        cls, requires_grad: bool = True, device: DeviceLike | None = None, dtype: ScalarType | None = None
    ) -> Self:
        return cls._on(atenshim.empty(0, device=device, dtype=dtype), requires_grad)


class UninitializedBuffer(UninitializedTensorMixin, Buffer):
    """A lazy module's buffer, before the first input has shown what shape it needs."""

    cls_to_become = Tensor

    def __new__(
        cls,
        requires_grad: bool = False,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
        persistent: bool = True,
    ) -> Self:
        buffer = cls._on(atenshim.empty(0, device=device, dtype=dtype), requires_grad)
        buffer.persistent = persistent
        return buffer


def is_lazy(param: object) -> TypeGuard[UninitializedTensorMixin]:
    """Whether this is a parameter or buffer that has no shape yet."""
    return isinstance(param, UninitializedTensorMixin)
