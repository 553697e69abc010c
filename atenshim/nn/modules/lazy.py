"""Layers that learn their input's size at the first call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from atenshim._core.grad_mode import no_grad
from atenshim._core.tensor import Tensor
from atenshim.nn.modules.module import Module
from atenshim.nn.parameter import UninitializedParameter, is_lazy

if TYPE_CHECKING:
    _Base = Module
else:
    _Base = object  # a mixin: its users name their own Module base after it


class LazyModuleMixin(_Base):
    """Define `initialize_parameters`, which gets the first call's arguments and materializes each lazy tensor.

    The layer then becomes a `cls_to_become`, if that is set. Loading a state dict materializes the tensors too.
    """

    cls_to_become: type[Module] | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._load_hook = self._register_load_state_dict_pre_hook(self._lazy_load_hook)
        self._initialize_hook = self.register_forward_pre_hook(self._infer_parameters, with_kwargs=True)

    def initialize_parameters(self, *_args: Any, **_kwargs: Any) -> None:
        """Size the parameters from the first call's arguments. Each lazy module defines this."""
        raise NotImplementedError(f"{type(self).__name__} does not define initialize_parameters()")

    def has_uninitialized_params(self) -> bool:
        """Whether any of the layer's own parameters and buffers still has no shape."""
        return any(map(is_lazy, (*self._parameters.values(), *self._buffers.values())))

    def _infer_parameters(self, _module: Module, args: tuple[Any, ...], kwargs: dict[str, Any] | None = None) -> None:
        self.initialize_parameters(*args, **(kwargs or {}))
        if self.has_uninitialized_params():
            raise RuntimeError(f"initialize_parameters() of {type(self).__name__} left a tensor without a shape")
        for name in ("_initialize_hook", "_load_hook"):
            vars(self).pop(name).remove()
        if self.cls_to_become is not None:
            self.__class__ = self.cls_to_become  # type: ignore[assignment]

    def _lazy_load_hook(self, state_dict: dict[str, Any], prefix: str, *_rest: Any) -> None:
        for name, tensor in (*self._parameters.items(), *self._buffers.items()):
            loaded = state_dict.get(prefix + name)
            if is_lazy(tensor) and isinstance(loaded, Tensor) and not is_lazy(loaded):
                tensor.materialize(loaded.shape)


class LazyLayer(LazyModuleMixin):
    """What the built-in lazy layers share. They are made with no inputs, and say which shapes an input calls for."""

    def _forget_shapes(self, *names: str) -> None:
        for name in names:
            if (parameter := getattr(self, name)) is not None:
                setattr(self, name, UninitializedParameter(device=parameter.device, dtype=parameter.dtype))

    def _fit(self, input: Tensor) -> dict[str, tuple[int, ...]]:
        """Take the number of input features from `input`, and give the shape of each tensor by name."""
        raise NotImplementedError

    def reset_parameters(self) -> None:
        """Give the parameters their initial values, if their sizes are known yet."""
        if hasattr(self, "_load_hook") and not self.has_uninitialized_params():  # not while it is being made
            super().reset_parameters()  # type: ignore[misc]

    @no_grad()
    def initialize_parameters(self, input: Tensor, *_args: Any, **_kwargs: Any) -> None:
        shapes = self._fit(input)
        if self.has_uninitialized_params():
            for name, shape in shapes.items():
                if is_lazy(tensor := getattr(self, name)):
                    tensor.materialize(shape)
            self.reset_parameters()
