"""Declaring a derivative beside the op that it belongs to."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, ParamSpec, Protocol, cast, overload

import numpy as np

from atenshim._core.conjugates import Mirror
from atenshim._core.grad_mode import mode
from atenshim._core.graph import Backward, Edge, Gradients, Node, Saved, node_name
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


class _Need(NamedTuple):
    """What a rule's parameter stands for."""

    name: str
    source: int | None  # the argument's position, or None for the result
    is_shape: bool

    @classmethod
    def of(cls, name: str, parameters: Sequence[str]) -> _Need:
        if name == "out":
            return cls(name, None, False)
        is_shape = name not in parameters
        return cls(name, parameters.index(name.removesuffix("_shape") if is_shape else name), is_shape)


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
        self.rules = [
            (parameters.index(arg), rule, [_Need.of(name, parameters) for name in parameter_names(rule)[1:]])
            for arg, rule in rules.items()
        ]

    def attach(self, args: Sequence[Any], result: Any) -> None:
        """Record that `result` came from `args`."""
        is_single = isinstance(result, Tensor)
        if not (result if is_single else result[0]).dtype.is_inexact:
            return
        edges: list[Edge | None] = []
        kept: dict[str, Any] = {}
        is_wanted = holds_tensors = False
        for position, _, needs in self.rules:
            arg = args[position]
            edge = arg._edge() if isinstance(arg, Tensor) and arg._tracked else None
            edges.append(edge)
            if edge is None:
                continue
            is_wanted = True
            for name, source, is_shape in needs:
                value = result if source is None else args[source]
                if is_shape:
                    kept[name] = value._shape
                elif source is not None and not isinstance(value, Tensor):
                    kept[name] = value
                elif name not in kept:
                    kept[name] = Saved(value) if isinstance(value, Tensor) else [Saved(part) for part in value]
                    holds_tensors = True
        if not is_wanted:
            return
        node = Node(self.name, edges, partial(self._gradients, kept))
        node.takes_sparse, node.holds_tensors = self.takes_sparse, holds_tensors
        if "out" in kept:
            kept["<node>"] = weakref.ref(node)
        if is_single:
            result._set_history(node)
            return
        node.outputs = self.outputs
        for position, output in enumerate(result[: self.outputs]):
            output._set_history(node, position)

    def _gradients(self, kept: dict[str, Any], grads: Gradients, wanted: Sequence[bool]) -> Gradients:
        g: Any = grads[0] if self.outputs == 1 else tuple(grads)
        conjugate = self.holomorphic and g.dtype.is_complex
        if conjugate:
            g = g.conj()
        results: list[Tensor | None] = []
        for _, rule, needs in self.rules:
            if not wanted[len(results)]:
                results.append(None)
                continue
            arguments = [g]
            for name, source, _ in needs:
                value = kept[name] if source is not None else self._saved_result(kept)
                arguments.append(value.unpack() if type(value) is Saved else value)
            results.append(rule(*arguments))
        return [None if grad is None else grad.conj() for grad in results] if conjugate else results

    def _saved_result(self, kept: dict[str, Any]) -> Any:
        saved, node = kept["out"], kept["<node>"]() if mode.recording else None
        if isinstance(saved, Saved):
            return saved.unpack(node)
        return tuple(part.unpack(node if place < self.outputs else None, place) for place, part in enumerate(saved))


# Of each primitive and view, for the sparse kernels that are differentiated as the strided op is.
DERIVATIVES: dict[Callable[..., Any], Derivative] = {}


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
                result = forward(*args)
            finally:
                mode.recording = True
            result = wrap(result) if type(result) is np.ndarray else _as_tensors(result)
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
        result._node._name = node_name(op_name, overload)
    return result
