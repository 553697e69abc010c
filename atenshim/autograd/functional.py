"""Derivatives of functions. A result nests as the function's outputs and inputs do: a tuple for a tuple."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import atenshim
from atenshim._core.grad_mode import enable_grad
from atenshim._core.tensor import Tensor
from atenshim.autograd._passes import grad

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

Tensors: TypeAlias = Tensor | tuple[Tensor, ...]


def _flat(tensors: Any, description: str) -> tuple[Tensor, ...]:
    flat = tensors if isinstance(tensors, tuple) else (tensors,)
    for tensor in flat:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"the {description} can be one Tensor or several in a tuple, not a {type(tensor).__name__}")
    return flat


def _nested_as(model: object, items: Sequence[Any]) -> Any:
    return tuple(items) if isinstance(model, tuple) else items[0]


def _vectors(v: Tensors | None, partners: Sequence[Tensor]) -> tuple[Tensor, ...]:
    if v is None:
        if len(partners) != 1 or partners[0].numel() != 1:
            raise RuntimeError("v may be left out only where it would hold one number")
        return (atenshim.ones_like(partners[0]),)
    vectors = _flat(v, "vector v")
    if (got := [vector.shape for vector in vectors]) != (expected := [partner.shape for partner in partners]):
        raise RuntimeError(f"v has size {got}, where {expected} is needed")
    return vectors


class _Trace:
    """One recorded call of `func`, on inputs of its own. Use it with grad enabled."""

    def __init__(self, func: Callable[..., Any], inputs: Tensors, create_graph: bool, strict: bool) -> None:
        self.create_graph, self.strict = create_graph, strict
        self.inputs = [
            input.clone() if create_graph and input.requires_grad else input.detach().requires_grad_()
            for input in _flat(inputs, "inputs")
        ]
        self.result = func(*self.inputs)
        self.outputs = _flat(self.result, "outputs of func")

    def pull(
        self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], vectors: Sequence[Tensor], again: bool = False
    ) -> list[Tensor]:
        """vectors @ d outputs / d inputs. `again` makes the result differentiable."""
        live = [position for position, output in enumerate(outputs) if output.requires_grad]
        roots, seeds = [outputs[position] for position in live], [vectors[position] for position in live]
        found = grad(
            roots, inputs, seeds, retain_graph=True, create_graph=again or self.create_graph, allow_unused=True
        )
        if self.strict and (len(live) < len(outputs) or any(part is None for part in found)):
            raise RuntimeError("strict=True, and an output does not depend on one of the inputs")
        return [atenshim.zeros_like(x) if part is None else part for x, part in zip(inputs, found, strict=True)]

    def push(self, outputs: Sequence[Tensor], vectors: Sequence[Tensor]) -> list[Tensor]:
        """d outputs / d inputs @ vectors. `pull` is linear in its vectors, so its own derivative gives this."""
        dummies = [atenshim.zeros_like(output, requires_grad=True) for output in outputs]
        return self.pull(self.pull(outputs, self.inputs, dummies, again=True), dummies, vectors)

    def gradient(self) -> list[Tensor]:
        if isinstance(self.result, tuple) or self.result.numel() != 1:
            raise RuntimeError("the function has to return one number, as one Tensor")
        return self.pull(self.outputs, self.inputs, _vectors(None, self.outputs), again=True)

    def jacobians(self, output: Tensor) -> list[Tensor]:
        """One for each input."""
        rows = []
        for position in range(output.numel()):
            unit = atenshim.zeros(output.numel(), dtype=output.dtype)
            unit._array[position] = 1
            rows.append(self.pull([output], self.inputs, [unit.reshape(output.shape)]))
        return [
            atenshim.stack([row[column].to_dense() for row in rows]).reshape(output.shape + input.shape)
            if rows
            else input.new_zeros(output.shape + input.shape)
            for column, input in enumerate(self.inputs)
        ]

    def answer(self, model: object, products: Sequence[Tensor]) -> tuple[Any, Any]:
        outputs = [output if self.create_graph else output.detach() for output in self.outputs]
        products = [product if self.create_graph else product.detach() for product in products]
        return _nested_as(self.result, outputs), _nested_as(model, products)


@enable_grad()
def vjp(
    func: Callable[..., Any],
    inputs: Tensors,
    v: Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """`func(*inputs)`, and v times its Jacobian."""
    trace = _Trace(func, inputs, create_graph, strict)
    return trace.answer(inputs, trace.pull(trace.outputs, trace.inputs, _vectors(v, trace.outputs)))


@enable_grad()
def jvp(
    func: Callable[..., Any],
    inputs: Tensors,
    v: Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """`func(*inputs)`, and its Jacobian times v."""
    trace = _Trace(func, inputs, create_graph, strict)
    return trace.answer(trace.result, trace.push(trace.outputs, _vectors(v, trace.inputs)))


@enable_grad()
def vhp(
    func: Callable[..., Any],
    inputs: Tensors,
    v: Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """The scalar `func(*inputs)`, and v times its Hessian."""
    trace = _Trace(func, inputs, create_graph, strict)
    return trace.answer(inputs, trace.pull(trace.gradient(), trace.inputs, _vectors(v, trace.inputs)))


@enable_grad()
def hvp(
    func: Callable[..., Any],
    inputs: Tensors,
    v: Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """The scalar `func(*inputs)`, and its Hessian times v."""
    trace = _Trace(func, inputs, create_graph, strict)
    return trace.answer(inputs, trace.push(trace.gradient(), _vectors(v, trace.inputs)))


def _check_method(strict: bool, vectorize: bool, strategy: str) -> None:
    """Both options choose among ways to the same result, and here there is one way."""
    if strategy not in ("reverse-mode", "forward-mode"):
        raise ValueError(f"strategy must be 'reverse-mode' or 'forward-mode', not {strategy!r}")
    if strict and vectorize:
        raise RuntimeError("`strict=True` and `vectorize=True` are not supported together.")


@enable_grad()
def jacobian(
    func: Callable[..., Any],
    inputs: Tensors,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """`result[i][j]` has the shape of output i followed by that of input j."""
    _check_method(strict, vectorize, strategy)
    trace = _Trace(func, inputs, create_graph, strict)
    return _nested_as(trace.result, [_nested_as(inputs, trace.jacobians(output)) for output in trace.outputs])


@enable_grad()
def hessian(
    func: Callable[..., Any],
    inputs: Tensors,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """Of a scalar function: `result[i][j]` has the shape of input i followed by that of input j."""
    _check_method(strict, vectorize, outer_jacobian_strategy)
    trace = _Trace(func, inputs, create_graph, strict)
    return _nested_as(inputs, [_nested_as(inputs, trace.jacobians(part)) for part in trace.gradient()])
