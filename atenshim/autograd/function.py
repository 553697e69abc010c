"""Ops with a derivative that the user writes."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from atenshim._core.derivative import is_recorded, record
from atenshim._core.grad_mode import no_grad
from atenshim._core.graph import Gradients, Node, Saved
from atenshim._core.mutation import check_recordable, overwrite
from atenshim._core.tensor import Tensor
from atenshim._core.views import View
from atenshim._missing import missing_name
from atenshim._ops.creation.factories import zeros_like
from atenshim._primitives.meta import meta_tensor


class FunctionCtx:
    """Carries what `forward` leaves for `backward`. It takes any other attribute too."""

    needs_input_grad: tuple[bool, ...] = ()
    to_save: tuple[Tensor | None, ...] = ()
    dirty_tensors: tuple[Tensor, ...] = ()
    non_differentiable: tuple[Tensor, ...] = ()
    materialize_grads = True
    _unpackers: Sequence[Callable[[], Tensor | None]] = ()

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: Any) -> None: ...

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for backward, which raises if one has been written to since."""
        for position, tensor in enumerate(tensors):
            if tensor is not None and not isinstance(tensor, Tensor):
                raise TypeError(
                    f"save_for_backward can only save tensors, but argument {position} is a {type(tensor).__name__}"
                )
        self.to_save = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """The tensors that were given to `save_for_backward`."""
        return tuple(unpack() for unpack in self._unpackers)

    saved_variables = saved_tensors

    def mark_dirty(self, *tensors: Tensor) -> None:
        """Declare inputs that `forward` writes to. It must also return them."""
        self.dirty_tensors = tensors

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        """Declare outputs that have no gradient, such as positions."""
        self.non_differentiable = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """Whether an unused output's gradient reaches `backward` as zeros, or else as None."""
        self.materialize_grads = value


class Function:
    """Subclass it with static `forward(ctx, *args)` and `backward(ctx, *grads)`, and call `apply`.

    With a static `setup_context(ctx, inputs, output)`, `forward` takes no `ctx`.
    """

    def __call__(self, *_args: Any, **_kwargs: Any) -> Any:
        raise RuntimeError(f"an autograd Function is not called as an instance; use {type(self).__name__}.apply(...)")

    @staticmethod
    def forward(*_args: Any, **_kwargs: Any) -> Any:
        """Override this to compute the result. It takes `ctx` first, unless the class has a `setup_context`."""
        raise NotImplementedError("this autograd.Function defines no forward")

    @staticmethod
    def setup_context(*_args: Any, **_kwargs: Any) -> Any:
        """Override this to save on `ctx` what backward needs, when `forward` does not take `ctx`."""
        raise NotImplementedError("setup_context is not implemented.")

    @staticmethod
    def backward(*_args: Any, **_kwargs: Any) -> Any:
        """Override this to turn the gradient of each output into a gradient, or None, for each input."""
        raise NotImplementedError("this autograd.Function has no gradient: define its backward or vjp")

    vjp = backward

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`, and record `backward` as its derivative."""
        for arg in args:
            if hasattr(type(arg), "_apply_function"):  # a tensor under vmap
                return arg._apply_function(cls, args, kwargs)
        takes_context = cls.setup_context is Function.setup_context
        if kwargs or not takes_context:
            args, kwargs = _bound(cls.forward, (None,) * takes_context, args, kwargs)
        ctx = FunctionCtx()
        ctx.needs_input_grad = tuple(isinstance(arg, Tensor) and arg.requires_grad for arg in args)
        edges = [arg._edge() if isinstance(arg, Tensor) else None for arg in args] if is_recorded(args) else None
        with no_grad():
            result = cls.forward(ctx, *args, **kwargs) if takes_context else cls.forward(*args, **kwargs)
            if not takes_context:
                cls.setup_context(ctx, args, result)
        outputs = result if isinstance(result, tuple) else (result,)
        node = None if edges is None else Node(f"{cls.__name__}Backward", edges, _Backward(cls, ctx, args, outputs))
        outputs = _connect(node, ctx, args, outputs)
        if not isinstance(result, tuple):
            return outputs[0]
        return outputs if type(result) is tuple else type(result)(*outputs)


def _bound(
    forward: Callable[..., Any], leading: tuple[None, ...], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments by position wherever they can be. Defaults count as arguments for `setup_context` only."""
    import inspect

    bound = inspect.signature(forward).bind(*leading, *args, **kwargs)
    if not leading:
        bound.apply_defaults()
    if is_recorded(tuple(bound.kwargs.values())):
        raise TypeError("apply() gives no gradient to a keyword argument, so pass that tensor by position")
    return bound.args[len(leading) :], bound.kwargs


def _position(tensor: object, among: Sequence[object]) -> int | None:
    return next((position for position, other in enumerate(among) if other is tensor), None)


def _is_among(tensor: object, others: Sequence[object]) -> bool:
    return _position(tensor, others) is not None


def _connect(node: Node | None, ctx: FunctionCtx, args: Sequence[Any], results: Sequence[Any]) -> tuple[Any, ...]:
    """Make `node` the history of what `forward` returned, and save what it asked to."""
    for dirty in ctx.dirty_tensors:
        if not (_is_among(dirty, args) and _is_among(dirty, results)):
            raise RuntimeError("a tensor given to mark_dirty must be both an input and an output of forward")
        dirty._count_write()
    outputs = tuple(
        _output(result, node, position, ctx, args) if isinstance(result, Tensor) else result
        for position, result in enumerate(results)
    )
    if node is not None:
        ctx._unpackers = [_unpacker(tensor, node, outputs) for tensor in ctx.to_save]
        node.outputs, node.takes_sparse, node.holds_tensors = len(outputs), True, bool(ctx.to_save)
        if min(_stored_counts(outputs), default=0) < max(_stored_counts(args), default=0):
            node.masks_gradient = False  # `backward` may pass a gradient to the entries that `forward` dropped
    ctx.to_save = ctx.dirty_tensors = ctx.non_differentiable = ()  # these may point at the node
    return outputs


def _stored_counts(values: Sequence[Any]) -> list[int]:
    return [value._sparse.values.size for value in values if isinstance(value, Tensor) and value._sparse is not None]


def _root(tensor: Tensor) -> Tensor:
    return tensor if tensor._view is None else tensor._view.base


def _is_held(base: Tensor, args: Sequence[Any]) -> bool:
    return base.requires_grad or any(isinstance(arg, Tensor) and _root(arg) is base for arg in args)


def _output(result: Tensor, node: Node | None, position: int, ctx: FunctionCtx, args: Sequence[Any]) -> Tensor:
    is_dirty = _is_among(result, ctx.dirty_tensors)
    if node is None or not result.dtype.is_inexact or _is_among(result, ctx.non_differentiable):
        return result.detach() if result.requires_grad and not is_dirty else result
    if is_dirty:
        check_recordable(result)
        if result._view is not None:  # its base's history changes too
            return overwrite(result, result._alias()._set_history(node, position))
    elif result.requires_grad or _is_held(_root(result), args):
        result = result._alias()._set_view(View(_root(result), None))  # the memory has another owner: refuse writes
    else:
        result._set_view(None)  # a view of a temporary is as good as new memory
    return result._set_history(node, position)


def _unpacker(tensor: Tensor | None, node: Node, outputs: Sequence[Any]) -> Callable[[], Tensor | None]:
    if tensor is None:
        return lambda: None
    position = _position(tensor, outputs)
    if position is None or not tensor.requires_grad:
        return Saved(tensor, as_it_is=True).unpack
    saved, reference = Saved(tensor._alias()), weakref.ref(node)  # the node owns this, so it must not own the node
    return lambda: saved.unpack(reference(), position)


class _Backward:
    """A user's `backward`, as the engine calls it."""

    def __init__(self, function: type[Function], ctx: FunctionCtx, args: Sequence[Any], outputs: Sequence[Any]) -> None:
        self.function, self.ctx = function, ctx
        self.is_tensor = [isinstance(arg, Tensor) for arg in args]
        # A lone output always has a gradient. The others may need zeros, without their data being kept for it.
        self.templates = [_template(out) if len(outputs) > 1 and isinstance(out, Tensor) else None for out in outputs]

    def __call__(self, grads: Gradients, _wanted: Sequence[bool]) -> Gradients:
        function, name, expected = self.function, f"{self.function.__name__}Backward", len(self.is_tensor)
        if self.ctx.materialize_grads:
            grads = [
                zeros_like(template, device="cpu") if grad is None and template is not None else grad
                for grad, template in zip(grads, self.templates, strict=True)
            ]
        returned = (function.backward if function.vjp is Function.vjp else function.vjp)(self.ctx, *grads)
        results = returned if isinstance(returned, tuple) else (returned,)
        if len(results) < expected or any(extra is not None for extra in results[expected:]):
            raise RuntimeError(f"{name} gave {len(results)} gradients, but needs one for each of its {expected} inputs")
        for position, (grad, is_tensor) in enumerate(zip(results, self.is_tensor, strict=False)):
            if grad is not None and not is_tensor:
                raise RuntimeError(f"function {name} returned a gradient for input {position}, which is not a Tensor")
            if grad is not None and not isinstance(grad, Tensor):
                raise RuntimeError(f"function {name} must return Tensors or None, but returned a {type(grad).__name__}")
        return results[:expected]


def _template(output: Tensor) -> Tensor:
    return meta_tensor(output._shape, output.dtype) if output._sparse is None else zeros_like(output)


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a `backward` that autograd cannot follow, so that differentiating it raises instead of giving zero."""

    def refuse(_grads: Gradients, _wanted: Sequence[bool]) -> Gradients:
        raise RuntimeError("a backward under @once_differentiable has no second derivative")

    @functools.wraps(backward)
    def call(ctx: FunctionCtx, *grads: Any) -> Any:
        with no_grad():
            returned = backward(ctx, *grads)
        if not is_recorded(grads):
            return returned
        results = [
            None if grad is None else grad.detach()
            for grad in (returned if isinstance(returned, tuple) else (returned,))
        ]
        record("Error", grads, [grad for grad in results if grad is not None], refuse).holds_tensors = False
        return tuple(results)

    return call


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise missing_name("torch.autograd.function", name)
