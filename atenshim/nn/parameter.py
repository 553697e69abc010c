"""Tensors that a Module registers when they are assigned to it."""

from __future__ import annotations

from typing import Any, Self

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike


class _Registered(Tensor):
    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        """`__new__` does the work, because that is where subclasses written for torch pass their data."""

    @classmethod
    def _on(cls, data: Tensor | None, requires_grad: bool) -> Self:
        return Tensor._make_subclass(cls, atenshim.empty(0) if data is None else data, requires_grad)


class Parameter(_Registered):
    """A leaf on the memory of `data`, in any layout."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        return cls._on(data, requires_grad)

    def __repr__(self) -> str:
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
    return Parameter(atenshim.empty(shape, device=device, dtype=dtype))
