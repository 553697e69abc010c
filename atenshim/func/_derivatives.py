"""Gradients, Jacobians and their products with vectors, as transforms of functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import atenshim
from atenshim._core.grad_mode import is_grad_enabled, set_grad_enabled
from atenshim._core.tensor import Tensor
from atenshim.func._trace import Trace
from atenshim.utils._pytree import TreeSpec, tree_flatten

Function: TypeAlias = Callable[..., Any]
Argnums: TypeAlias = int | tuple[int, ...]


def _traced(func: Function, argnums: Argnums, has_aux: bool, args: Sequence[Any], kwargs: dict[str, Any]) -> Trace:
    """The call, as a function of the chosen arguments alone."""
    chosen = argnums if isinstance(argnums, tuple) else (argnums,)
    is_valid = all(isinstance(at, int) and -len(args) <= at < len(args) for at in chosen)
    if not chosen or not is_valid or len({at % len(args) for at in chosen}) < len(chosen):
        raise RuntimeError(
            f"argnums must name distinct positional arguments of the {len(args)} given, but is {argnums}"
        )

    def partial(*primals: Any) -> Any:
        replaced = {at % len(args): primal for at, primal in zip(chosen, primals, strict=True)}
        return func(*(replaced.get(at, arg) for at, arg in enumerate(args)), **kwargs)

    return Trace(partial, tuple(args[at] for at in chosen), has_aux)


def _by_argument(trace: Trace, argnums: Argnums, leaves: Sequence[Tensor]) -> Any:
    nest = trace.input_structure.unflatten(leaves)
    return nest if isinstance(argnums, tuple) else nest[0]


def _leaves_like(name: str, nest: Any, structure: TreeSpec, partners: Sequence[Tensor]) -> list[Tensor]:
    leaves, found = tree_flatten(nest)
    if found != structure:
        raise RuntimeError(f"the {name} must be nested like the values that they belong to")
    for leaf, partner in zip(leaves, partners, strict=True):
        if not isinstance(leaf, Tensor) or leaf.shape != partner.shape:
            given = list(leaf.shape) if isinstance(leaf, Tensor) else type(leaf).__name__
            raise RuntimeError(f"one of the {name} must be a tensor of size {list(partner.shape)}, but is {given}")
    return leaves


def grad_and_value(func: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """Like `grad`, but the new function gives the gradient and what `func` returned."""

    @functools.wraps(func, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        trace = _traced(func, argnums, has_aux, args, kwargs)
        if not isinstance(value := trace.value, Tensor) or value.ndim or value.is_complex():
            raise RuntimeError("grad needs a function that returns one real 0-dim tensor; use vjp or jacrev for others")
        gradients = _by_argument(trace, argnums, trace.pull([atenshim.ones((), dtype=value.dtype)]))
        return gradients, (value, *trace.aux) if has_aux else value

    return differentiated


def grad(func: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """A function that gives the gradient of `func`'s scalar result for the arguments at `argnums`.

    With `has_aux`, `func` returns a pair, whose second item is passed on beside the gradient.
    """
    with_value = grad_and_value(func, argnums, has_aux)

    @functools.wraps(func, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        gradients, value = with_value(*args, **kwargs)
        return (gradients, value[1]) if has_aux else gradients

    return differentiated


def vjp(func: Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`func(*primals)`, and a function from cotangents of that result to a tuple of gradients, one for each primal."""
    trace = Trace(func, primals, has_aux)
    is_spent = False

    def pull(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        nonlocal is_spent
        if is_spent:
            raise RuntimeError("this vjp was last called with retain_graph=False, so it cannot be called again")
        seeds, is_spent = (
            _leaves_like("cotangents", cotangents, trace.output_structure, trace.outputs),
            not retain_graph,
        )
        with set_grad_enabled(is_grad_enabled() if create_graph is None else create_graph):
            return trace.input_structure.unflatten(trace.pull(seeds))

    return trace.value, pull, *trace.aux


def _pushed(trace: Trace, tangents: tuple[Any, ...]) -> Any:
    seeds = _leaves_like("tangents", tangents, trace.input_structure, trace.inputs)
    return trace.output_structure.unflatten(trace.push(seeds))


def jvp(func: Function, primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False) -> tuple[Any, ...]:
    """`func(*primals)`, and its derivative in the direction of `tangents`. `strict` refuses a constant output."""
    if not isinstance(primals, tuple):
        raise RuntimeError(f"jvp takes the primals as a tuple, not as a {type(primals).__name__}")
    trace = Trace(func, primals, has_aux)
    if strict and not all(output.requires_grad for output in trace.outputs):
        raise RuntimeError("jvp(strict=True): an output does not depend on the primals")
    return trace.value, _pushed(trace, tangents), *trace.aux


def linearize(func: Function, *primals: Any) -> tuple[Any, Function]:
    """`func(*primals)`, and a function that gives the `jvp` at these primals without calling `func` again."""
    trace = Trace(func, primals, has_aux=False)
    return trace.value, lambda *tangents: _pushed(trace, tangents)


def _responses(propagate: Function, sources: Sequence[Tensor], targets: Sequence[Tensor]) -> list[list[Tensor]]:
    """For each source and target, the target's response to each cell of the source, as (*source, *target)."""
    table = []
    for at, source in enumerate(sources):
        rows, seeds = [], list[Tensor | None]([None] * len(sources))
        for cell in range(source.numel()):
            unit = atenshim.zeros(source.numel(), dtype=source.dtype)
            unit[cell] = 1
            seeds[at] = unit.view(source.shape)
            rows.append(propagate(seeds))
        blocks = map(atenshim.stack, zip(*rows, strict=True)) if rows else (target.new_zeros(0) for target in targets)
        table.append([b.reshape((*source.shape, *target.shape)) for b, target in zip(blocks, targets, strict=True)])
    return table


def _jacobian(func: Function, argnums: Argnums, has_aux: bool, may_push: bool) -> Function:
    @functools.wraps(func, updated=())
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        trace = _traced(func, argnums, has_aux, args, kwargs)
        inputs, outputs = trace.inputs, trace.outputs
        if any(tensor.is_complex() for tensor in (*inputs, *outputs)):
            raise RuntimeError("a Jacobian needs real arguments and results; use view_as_real")
        if may_push and sum(map(Tensor.numel, inputs)) < sum(map(Tensor.numel, outputs)):
            columns = zip(inputs, _responses(trace.push, inputs, outputs), strict=True)
            moved = [[_first_dims_last(block, input.ndim) for block in column] for input, column in columns]
            table = list(map(list, zip(*moved, strict=True)))
        else:
            table = _responses(trace.pull, outputs, inputs)
        result = trace.output_structure.unflatten(_by_argument(trace, argnums, row) for row in table)
        return (result, *trace.aux) if has_aux else result

    return jacobian


def _first_dims_last(block: Tensor, count: int) -> Tensor:
    return block.permute([*range(count, block.ndim), *range(count)])


def jacrev(func: Function, argnums: Argnums = 0, *, has_aux: bool = False, chunk_size: int | None = None) -> Function:
    """A function that gives the Jacobian of `func`, of size (*output, *input).

    It takes one backward pass for each cell of the output, so it stays within any `chunk_size`.
    """
    if chunk_size is not None and chunk_size < 1:
        raise ValueError(f"jacrev: chunk_size must be positive, but is {chunk_size}")
    return _jacobian(func, argnums, has_aux, may_push=False)


def jacfwd(func: Function, argnums: Argnums = 0, has_aux: bool = False, *, randomness: str = "error") -> Function:
    """Like `jacrev`, but with one pass for each cell of the input, if those are fewer. `func` is called once."""
    if randomness not in ("error", "same"):
        raise NotImplementedError(f"jacfwd calls the function once, so its randomness cannot be {randomness!r}")
    return _jacobian(func, argnums, has_aux, may_push=True)


def hessian(func: Function, argnums: Argnums = 0) -> Function:
    """A function that gives the second derivatives of `func`, of size (*output, *input, *input)."""
    return jacfwd(jacrev(func, argnums), argnums)
