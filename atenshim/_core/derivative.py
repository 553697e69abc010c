"""Declaring a derivative beside the op that it belongs to."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, Protocol, cast, overload

import numpy as np

from atenshim._core.conjugates import Mirror
from atenshim._core.grad_mode import mode
from atenshim._core.graph import Backward, Gradients, Node, Saved, node_name
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.views import View
from atenshim._kernels.arrays import FLOAT_ERRORS, IGNORED, Array, ignoring_float_errors_in

P = ParamSpec("P")
Rule = Callable[..., "Tensor | None"]


def is_recorded(args: Sequence[object]) -> bool:
    """Whether an op on these arguments gets a node."""
    for arg in args:
        if isinstance(arg, Tensor) and arg._tracked and mode.recording and arg.requires_grad:
            return True
    return False


def record(name: str, inputs: Sequence[object], outputs: Sequence[Tensor], backward: Backward) -> Node:
    """Give new `outputs` a node. This is the way for ops that `primitive` cannot describe, such as `cat`."""
    node = Node(name, [arg._edge() if isinstance(arg, Tensor) else None for arg in inputs], backward)
    node.outputs = len(outputs)
    for position, output in enumerate(outputs):
        if output.dtype.is_inexact:
            output._set_history(node, position)
    return node


def parameter_names(function: Callable[..., Any]) -> tuple[str, ...]:
    code = function.__code__
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


class Derivative:
    """One rule per differentiable argument: `lambda g, <what it needs>: <that argument's gradient>`.

    A rule names what it needs, and only that is kept: any argument of the op, `out` for the result, or
    `<argument>_shape`. It need not undo broadcasting or promotion, which the engine does.
    With several differentiable `outputs`, `g` is a tuple, and holds None for an output that was not used.
    A `holomorphic` op's rules are written as for real numbers, and are conjugated here.
    """

    def __init__(
        self,
        name: str,
        parameters: Sequence[str],
        rules: Mapping[str, Rule],
        *,
        outputs: int = 1,
        holomorphic: bool = False,
        takes_sparse: bool = False,
    ) -> None:
        self.name, self.outputs, self.holomorphic, self.takes_sparse = name, outputs, holomorphic, takes_sparse
        self.parameters = parameters
        self.rules = [(parameters.index(arg), rule, parameter_names(rule)[1:]) for arg, rule in rules.items()]

    def attach(self, args: Sequence[Any], result: Any) -> None:
        """Record that `result` came from `args`."""
        results = (result,) if isinstance(result, Tensor) else result[: self.outputs]
        edges, kept = [], {}
        for position, _, needs in self.rules:
            arg = args[position]
            edges.append(edge := arg._edge() if isinstance(arg, Tensor) else None)
            for name in needs if edge is not None else ():
                if name not in kept:
                    kept[name] = self._keep(name, args, result)
        if not any(edges) or not results[0].dtype.is_inexact:
            return
        call = _Call(self, kept)
        node = Node(self.name, edges, call)
        node.outputs, node.takes_sparse = self.outputs, self.takes_sparse
        node.holds_tensors = "out" in kept or Saved in map(type, kept.values())
        if "out" in kept:
            call.node = weakref.ref(node)
        for position, output in enumerate(results):
            output._set_history(node, position)

    def _keep(self, name: str, args: Sequence[Any], result: Any) -> Any:
        if name == "out":
            return Saved(result) if isinstance(result, Tensor) else [Saved(part) for part in result]
        if name not in self.parameters:
            return args[self.parameters.index(name.removesuffix("_shape"))]._shape
        arg = args[self.parameters.index(name)]
        return Saved(arg) if isinstance(arg, Tensor) else arg


# Of each primitive and view, for the sparse kernels that are differentiated as the strided op is.
DERIVATIVES: dict[Callable[..., Any], Derivative] = {}


class _Call:
    """A Derivative with what one call of the op kept for it."""

    __slots__ = ("derivative", "kept", "node")
    node: weakref.ref[Node]

    def __init__(self, derivative: Derivative, kept: dict[str, Any]) -> None:
        self.derivative, self.kept = derivative, kept

    def __call__(self, grads: Gradients, wanted: Sequence[bool]) -> Gradients:
        derivative = self.derivative
        g: Any = grads[0] if derivative.outputs == 1 else tuple(grads)
        conjugate = derivative.holomorphic and g.dtype.is_complex
        if conjugate:
            g = g.conj()
        results = [
            rule(g, *map(self._unpack, needs)) if want else None
            for want, (_, rule, needs) in zip(wanted, derivative.rules, strict=True)
        ]
        return [None if grad is None else grad.conj() for grad in results] if conjugate else results

    def _unpack(self, name: str) -> Any:
        kept = self.kept[name]
        if name != "out":
            return kept.unpack() if type(kept) is Saved else kept
        node, outputs = self.node() if mode.recording else None, self.derivative.outputs
        if isinstance(kept, Saved):
            return kept.unpack(node)
        return tuple(part.unpack(node if position < outputs else None, position) for position, part in enumerate(kept))


def _as_tensors(result: Any) -> Any:
    if isinstance(result, Tensor):
        return result
    if isinstance(result, tuple):
        return tuple(map(_as_tensors, result))
    return wrap(np.asarray(result))


class _Primitive(Protocol):
    @overload
    def __call__(self, forward: Callable[P, Array | Tensor], /) -> Callable[P, Tensor]: ...
    @overload
    def __call__(self, forward: Callable[P, tuple[Any, ...]], /) -> Callable[P, tuple[Tensor, ...]]: ...


def primitive(*, outputs: int = 1, holomorphic: bool = False, takes_sparse: bool = False, **rules: Rule) -> _Primitive:
    """Declare a function that computes on arrays, with its rules (see Derivative). It is called by position.

    It returns new memory: an ndarray, a Tensor or a tuple of them, whose first `outputs` are differentiable.
    """

    def declare(forward: Callable[..., Any]) -> Callable[..., Any]:
        name, parameters = node_name(forward.__name__), parameter_names(forward)
        derivative = Derivative(
            name, parameters, rules, outputs=outputs, holomorphic=holomorphic, takes_sparse=takes_sparse
        )

        @functools.wraps(forward)
        def call(*args: Any) -> Any:
            if FLOAT_ERRORS.get(None) is not IGNORED:
                return ignoring_float_errors_in(call, *args)
            if not is_recorded(args):
                result = forward(*args)
                return wrap(result) if type(result) is np.ndarray else _as_tensors(result)
            mode.recording = False
            try:
                result = _as_tensors(forward(*args))
            finally:
                mode.recording = True
            derivative.attach(args, result)
            return result

        DERIVATIVES[call] = derivative
        return call

    return declare


def view(rule: Rule, takes_sparse: bool = False) -> Callable[[Callable[..., Any]], Callable[..., Tensor]]:
    """Declare a function from an ndarray, its argument `input`, to a view of it. The result takes and gives Tensors."""

    def declare(forward: Callable[..., Any]) -> Callable[..., Tensor]:
        name = node_name(forward.__name__)
        derivative = Derivative(name, parameter_names(forward), {"input": rule}, takes_sparse=takes_sparse)

        def call(input: Tensor, *args: Any) -> Tensor:
            held, parent = input._placeholder, input._view
            data = held.viewed(forward, args) if type(held) is Mirror else forward(input._array, *args)
            result = object.__new__(Tensor)._hold(data) if type(data) is Mirror else wrap(data)
            result._counter, result._tracked = input._counter or input._shared_version(), True
            followed = mode.recording
            if followed and input._tracked and input.requires_grad:
                derivative.attach((input, *args), result)
            if parent is None or (input._requires_grad and input._node is None):  # a leaf is its own base
                result._view = View(input, (None, call, args) if followed else None)
            else:
                result._view = View(
                    parent.base, (parent.steps, call, args) if followed and parent.is_followed else None
                )
            return result

        DERIVATIVES[call] = derivative
        return cast(Callable[..., Tensor], functools.wraps(forward)(call))

    return declare


def recorded_as(op_name: str, result: Tensor, overload: int = 0) -> Tensor:
    """Name a new result's `grad_fn` after the op that the user called, rather than the primitive under it."""
    if result._node is not None:
        result._node._name = f"{node_name(op_name)[:-1]}{overload}"
    return result
