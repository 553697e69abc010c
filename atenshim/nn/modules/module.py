"""The base of all layers and models."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Self

import atenshim
from atenshim._core.grad_mode import no_grad
from atenshim._core.tensor import Tensor
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike
from atenshim.nn.modules._hooks import Hooked
from atenshim.nn.modules._state import Stateful
from atenshim.nn.modules._state import _WrappedHook as _WrappedHook  # where pickles look for it
from atenshim.nn.modules._tree import Tree
from atenshim.nn.parameter import is_lazy


class Module(Hooked, Stateful):
    """Define `forward`, and assign Parameters and other Modules to attributes after `super().__init__()`."""

    training: bool
    call_super_init = False  # whether `__init__` goes on to the bases that a subclass lists after Module

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        Hooked.__init__(self)
        Stateful.__init__(self)
        self.training = True
        if self.call_super_init:
            super(Tree, self).__init__(*args, **kwargs)
        elif args or kwargs:
            raise TypeError(f"{type(self).__name__}.__init__() passed arguments to Module.__init__(), which takes none")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def share_memory(self) -> Self:
        """Move every parameter and buffer to memory that other processes can write to."""
        for tensor in (*self.parameters(), *self.buffers()):
            tensor.share_memory_()
        return self

    def train(self, mode: bool = True) -> Self:
        """Put this module and those below it in training mode, or with False in evaluation mode."""
        if not isinstance(mode, bool):
            raise ValueError(f"train() takes True or False, not {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Put this module and those below it in evaluation mode, which turns dropout off, for example."""
        return self.train(False)

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call `fn` on every module, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Make every parameter trainable, or with False freeze them all."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop every parameter's gradient, or with `set_to_none=False` fill it with zeros."""
        for parameter in self.parameters():
            if set_to_none:
                parameter.grad = None
            elif parameter.grad is not None:
                parameter.grad.detach_().zero_()

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Convert every tensor. Parameters keep their identity, so an optimizer made earlier stays valid."""
        for child in self.children() if recurse else ():
            child._apply(fn)
        with no_grad():
            for kept in (*self.parameters(recurse=False), *filter(is_lazy, self._buffers.values())):
                for tensor in (kept, kept.grad):
                    if tensor is not None and (converted := fn(tensor)) is not tensor:
                        tensor.data = converted
        for name, buffer in self._buffers.items():
            if buffer is not None and not is_lazy(buffer):
                self._buffers[name] = fn(buffer)
        return self

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Takes the arguments of `Tensor.to`. Integer and bool tensors keep their dtype."""
        memory_format = kwargs.pop("memory_format", None)
        probe = atenshim.empty(0, dtype=ScalarType.Float).to(*args, **kwargs)
        if not probe.dtype.is_inexact:
            raise TypeError(
                f"a module's parameters cannot be cast to {probe.dtype}, which is neither floating nor complex"
            )

        def convert(tensor: Tensor) -> Tensor:
            moved = tensor.to(*args, **kwargs) if tensor.dtype.is_inexact else tensor.to(probe.device)
            return moved.to(memory_format=memory_format) if tensor.ndim in (4, 5) else moved

        return self._apply(convert)

    def to_empty(self, *, device: DeviceLike | None, recurse: bool = True) -> Self:
        """Give the parameters and buffers new memory on `device`, without their values."""
        return self._apply(lambda tensor: atenshim.empty_like(tensor, device=device), recurse)

    def cpu(self) -> Self:
        """Return the module, with all its tensors on the CPU."""
        return self._apply(Tensor.cpu)

    def cuda(self, device: DeviceLike | None = None) -> Self:
        """Ask for a GPU. Under `--cuda-as-cpu` the tensors stay where they are, and otherwise it is refused."""
        return self._apply(lambda tensor: tensor.cuda(device))

    def type(self, dst_type: ScalarType | str) -> Self:
        """Cast every parameter and buffer, integer ones too, and return the module."""
        return self._apply(lambda tensor: tensor.type(dst_type))

    def __cast_floats(self, dtype: ScalarType) -> Self:
        return self._apply(lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor)

    def float(self) -> Self:
        """Make float32 the dtype of each parameter and buffer that holds floats, and return the module."""
        return self.__cast_floats(ScalarType.Float)

    def double(self) -> Self:
        """Make float64 the dtype of each parameter and buffer that holds floats, and return the module."""
        return self.__cast_floats(ScalarType.Double)

    def half(self) -> Self:
        """Make float16 the dtype of each parameter and buffer that holds floats, and return the module."""
        return self.__cast_floats(ScalarType.Half)

    def bfloat16(self) -> Self:
        """Make bfloat16 the dtype of each parameter and buffer that holds floats, and return the module."""
        return self.__cast_floats(ScalarType.BFloat16)

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        """Override this to show settings in the repr."""
        return ""

    def _child_lines(self) -> Iterable[str]:
        return (f"({name}): {child!r}" for name, child in self._modules.items())

    def __repr__(self) -> str:
        settings, children = self.extra_repr(), list(self._child_lines())
        if not children and "\n" not in settings:
            return f"{self._get_name()}({settings})"
        body = "\n".join(["", settings, *children] if settings else ["", *children])
        return self._get_name() + "(" + body.replace("\n", "\n  ") + "\n)"
