"""The wrapper that tensors once needed in order to have gradients."""

import warnings

from atenshim._core.tensor import Tensor
from atenshim._ops.creation.factories import zeros


class _AnyTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_AnyTensor):
    """Calling it gives a new leaf on the same memory. Every Tensor is an instance."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = False, volatile: bool = False) -> Tensor:  # type: ignore[misc]
        if data is not None and not isinstance(data, Tensor):
            raise TypeError(f"Variable() takes a Tensor, not a {type(data).__name__}")
        if volatile:
            warnings.warn("volatile does nothing any more; torch.no_grad() has taken its place", stacklevel=2)
            if requires_grad:
                raise ValueError("volatile=True contradicts requires_grad=True")
        return (zeros(0) if data is None else data.detach()).requires_grad_(requires_grad)
