"""Tensors that a Module registers when they are assigned to it."""

from __future__ import annotations

from typing import Any, Self, SupportsIndex

import atenshim
from atenshim._core.tensor import Tensor


def _alias_as(cls: type[Any], data: Tensor | None) -> Any:
    if data is not None and not isinstance(data, Tensor):
        raise TypeError(f"{cls.__name__}(): argument 'data' must be Tensor, not {type(data).__name__}")
    return object.__new__(cls)._hold_data_of(atenshim.empty(0) if data is None else data)


class Parameter(Tensor):
    """A leaf on the memory of `data`, in any layout."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        parameter: Self = _alias_as(cls, data)
        return parameter.requires_grad_(requires_grad)

    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        """`__new__` does the work, because that is where subclasses written for torch pass their data."""

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return Parameter.__new__(type(self), self.detach().clone(), self.requires_grad)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        user_attributes = {name: value for name, value in vars(self).items() if not hasattr(Tensor, name)}
        return Parameter, (self.detach(), self.requires_grad), user_attributes or None


class Buffer(Tensor):
    """`module.name = Buffer(data)` is `module.register_buffer("name", data)`."""

    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Self:
        buffer: Self = _alias_as(cls, data)
        buffer.persistent = persistent
        return buffer.requires_grad_(data is not None and data.requires_grad)

    __init__ = Parameter.__init__
