"""Calling a module, with its forward and backward hooks."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import atenshim
from atenshim._core.derivative import is_recorded, record
from atenshim._core.graph import Gradients, RemovableHandle
from atenshim._core.tensor import Tensor
from atenshim.c10 import Layout

Hook: TypeAlias = Callable[..., Any]
Hooks: TypeAlias = OrderedDict[int, Hook]
_GradientFilter: TypeAlias = Callable[[tuple[Tensor | None, ...]], Gradients]


def add_hook(hooks: Hooks, hook: Hook, prepend: bool = False) -> RemovableHandle:
    handle = RemovableHandle(hooks, hook)
    hooks.move_to_end(handle.id, last=not prepend)
    return handle


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _zeros_maker(value: object) -> Callable[[], Tensor | None]:
    """What a hook sees where no gradient arrives. It does not keep `value` alive."""
    if not isinstance(value, Tensor):
        return lambda: None
    layout = Layout.Strided if value.layout is Layout.Strided else Layout.Sparse
    return partial(atenshim.zeros, value.shape, dtype=value.dtype, layout=layout)


def _tapped(values: tuple[Any, ...], on_gradients: _GradientFilter) -> tuple[Any, ...]:
    """Aliases of `values` whose gradients pass, all together, through `on_gradients`."""
    positions = [position for position, value in enumerate(values) if is_recorded((value,))]
    aliases = {position: values[position]._alias() for position in positions}
    blanks = [_zeros_maker(value) for value in values]

    def backward(grads: Gradients, _wanted: Sequence[bool]) -> Gradients:
        arrived = {position: grad for position, grad in zip(positions, grads, strict=True) if grad is not None}
        return on_gradients(tuple(arrived[at] if at in arrived else blank() for at, blank in enumerate(blanks)))

    node = record("BackwardHookFunctionBackward", values, list(aliases.values()), backward)
    node.holds_tensors, node.takes_sparse = False, True
    return tuple(aliases.get(position, value) for position, value in enumerate(values))


class _BackwardHooks:
    """The backward hooks of one call: they see its outputs' gradients first, and its inputs' later."""

    def __init__(self, module: Hooked, args: tuple[Any, ...]) -> None:
        self.module, self.arity, self.reaches_inputs = module, len(args), is_recorded(args)
        self.grad_output: Gradients | None = None

    def _filtered(self, hooks: Hooks, grads: Gradients, *context: Gradients) -> Gradients:
        for hook in list(hooks.values()):
            if (replacement := hook(self.module, grads, *context)) is not None:
                if len(replacement) != len(grads):
                    raise RuntimeError(f"a backward hook returned {len(replacement)} gradients for {len(grads)}")
                grads = replacement
        return grads

    def at_outputs(self, grads: Gradients) -> Gradients:
        self.grad_output = grads = self._filtered(self.module._backward_pre_hooks, grads)
        if not self.reaches_inputs:
            self.at_inputs((None,) * self.arity)
        return grads

    def at_inputs(self, grads: Gradients) -> Gradients:
        grad_output, self.grad_output = self.grad_output, None
        return grads if grad_output is None else self._filtered(self.module._backward_hooks, grads, grad_output)


class Hooked:
    _forward_pre_hooks: Hooks
    _forward_hooks: Hooks
    _backward_pre_hooks: Hooks
    _backward_hooks: Hooks
    # The options of each hook, by its handle's id.
    _forward_pre_hooks_with_kwargs: dict[int, bool]
    _forward_hooks_with_kwargs: dict[int, bool]
    _forward_hooks_always_called: dict[int, bool]

    def __init__(self) -> None:
        vars(self).update({name: OrderedDict() for name in Hooked.__annotations__ if "hooks" in name})

    def _missing_forward(self, *_args: Any, **_kwargs: Any) -> Any:
        """Compute the module's result. Each subclass defines this. Call the module itself, so that hooks run."""
        raise NotImplementedError(f'Module [{type(self).__name__}] is missing the required "forward" function')

    forward: Callable[..., Any] = _missing_forward

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not (self._forward_pre_hooks or self._forward_hooks or self._backward_pre_hooks or self._backward_hooks):
            return self.forward(*args, **kwargs)
        backward_hooks, output, pending = None, None, list(self._forward_hooks.items())
        try:
            args, kwargs = self.__run_pre_hooks(args, kwargs)
            if self._backward_pre_hooks or self._backward_hooks:
                backward_hooks = _BackwardHooks(self, args)
                args = _tapped(args, backward_hooks.at_inputs)
            output = self.forward(*args, **kwargs)
            pending = list(self._forward_hooks.items())
            while pending:
                output = self.__run_hook(*pending.pop(0), args, kwargs, output)
        finally:
            for key, hook in pending:
                if self._forward_hooks_always_called.get(key):
                    self.__run_hook(key, hook, args, kwargs, output)
        if backward_hooks is None:
            return output
        tapped = _tapped(_as_tuple(output), backward_hooks.at_outputs)
        return getattr(output, "_make", tuple)(tapped) if isinstance(output, tuple) else tapped[0]

    def __run_pre_hooks(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        for key, hook in list(self._forward_pre_hooks.items()):
            if self._forward_pre_hooks_with_kwargs.get(key):
                args, kwargs = hook(self, args, kwargs) or (args, kwargs)
            elif (replacement := hook(self, args)) is not None:
                args = _as_tuple(replacement)
        return args, kwargs

    def __run_hook(self, key: int, hook: Hook, args: tuple[Any, ...], kwargs: dict[str, Any], output: Any) -> Any:
        inputs = (args, kwargs) if self._forward_hooks_with_kwargs.get(key) else (args,)
        replacement = hook(self, *inputs, output)
        return output if replacement is None else replacement

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args)` before `forward`. What it returns replaces the arguments."""
        handle = add_hook(self._forward_pre_hooks, hook, prepend)
        if with_kwargs:
            self._forward_pre_hooks_with_kwargs[handle.id] = True
        return handle

    def register_forward_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args, output)` after `forward`. What it returns replaces the output."""
        handle = add_hook(self._forward_hooks, hook, prepend)
        if with_kwargs:
            self._forward_hooks_with_kwargs[handle.id] = True
        if always_call:
            self._forward_hooks_always_called[handle.id] = True
        return handle

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_output)`. What it returns replaces `grad_output`."""
        return add_hook(self._backward_pre_hooks, hook, prepend)

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_input, grad_output)`. What it returns replaces `grad_input`."""
        return add_hook(self._backward_hooks, hook, prepend)
