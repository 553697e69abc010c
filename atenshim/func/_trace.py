"""One recorded call of a function, through which cotangents can be pulled back and tangents pushed forward.

Autograd never sees a batched tensor. Under vmap each sample gets its own copy of every input, as a view, and the
graph is that of the whole batch. Samples do not mix, so one backward pass over it gives each sample's gradient.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import atenshim
from atenshim._core.engine import run_backward
from atenshim._core.grad_mode import enable_grad, is_grad_enabled
from atenshim._core.graph import Node
from atenshim._core.tensor import Tensor
from atenshim.c10 import Layout
from atenshim.func._batched import Batched
from atenshim.func._vmap import running_levels
from atenshim.utils._pytree import TreeSpec, tree_flatten, tree_leaves, tree_map_only


def _plain(tensor: Tensor) -> Tensor:
    return _plain(tensor.batch) if isinstance(tensor, Batched) else tensor


def _inexact_leaves(what: str, nest: Any) -> tuple[list[Tensor], TreeSpec]:
    leaves, structure = tree_flatten(nest)
    for leaf in leaves or [nest]:
        if not isinstance(leaf, Tensor) or not leaf.dtype.is_inexact:
            found = leaf.dtype if isinstance(leaf, Tensor) else type(leaf).__name__
            raise RuntimeError(f"the {what} to differentiate must be tensors of floats or complex numbers, not {found}")
    return leaves, structure


def _variable(tensor: Tensor) -> Tensor:
    """The same values at a place of their own in the graph, so that other uses of the tensor do not count."""
    if not (tensor.requires_grad and is_grad_enabled()):
        return tensor.detach().requires_grad_()
    return tensor.view(tensor._shape) if tensor.layout is Layout.Strided else tensor.clone()


def _retire(variables: Iterable[Tensor]) -> None:
    """From now on, nothing but their own trace will differentiate for these."""
    for variable in variables:
        vars(variable)["_is_retired"] = True


def _is_followed(tensor: Tensor) -> bool:
    """Whether an outer transform, or the program's own backward pass, may yet differentiate the tensor."""
    edge, seen = _plain(tensor)._edge(), set()
    unvisited = [] if edge is None else [edge.target]
    while unvisited:
        if not isinstance(target := unvisited.pop(), Node):
            if "_is_retired" not in vars(target):
                return True
        elif target not in seen:
            seen.add(target)
            unvisited.extend(edge.target for edge in target.edges if edge is not None)
    return False


def _released(tensor: Tensor) -> Tensor:
    """The tensor as the caller gets it: with a history only if that can be of use."""
    return tensor.detach() if tensor.requires_grad and not (is_grad_enabled() and _is_followed(tensor)) else tensor


def _gradients(
    outputs: Sequence[Tensor], seeds: Sequence[Tensor | None], inputs: Sequence[Tensor], create_graph: bool
) -> list[Tensor]:
    pairs = [(out, seed) for out, seed in zip(outputs, seeds, strict=True) if seed is not None and out.requires_grad]
    roots, grads = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    found = run_backward(roots, grads, inputs, retain_graph=True, create_graph=create_graph, accumulate=False)
    return [atenshim.zeros_like(input) if grad is None else grad for input, grad in zip(inputs, found, strict=True)]


class Trace:
    """Calls `func(*primals)`. `inputs` and `outputs` are the leaves of the arguments and of the result."""

    def __init__(self, func: Callable[..., Any], primals: tuple[Any, ...], has_aux: bool) -> None:
        self._levels = running_levels.get()
        self.inputs, self.input_structure = _inexact_leaves("arguments", primals)
        self._variables = [_variable(self._whole_batch(input)) for input in self.inputs]
        with enable_grad():
            result = func(*self.input_structure.unflatten(map(self._one_sample, self._variables)))
            if has_aux and not (isinstance(result, tuple) and len(result) == 2):
                raise RuntimeError("with has_aux=True the function must return a pair: its output and the extra value")
            self.outputs, self.output_structure = _inexact_leaves("results", result[0] if has_aux else result)
            self._results = list(map(self._whole_batch, self.outputs))
        _retire(self._variables)
        result = tree_map_only(Tensor, _released, result)
        self.value = result[0] if has_aux else result
        self.aux: tuple[Any, ...] = result[1:] if has_aux else ()
        self._is_nested = any(output.requires_grad for output in tree_leaves(self.value))

    def _whole_batch(self, tensor: Tensor) -> Tensor:
        for level in reversed(self._levels):
            tensor = level.batch_of(tensor)
        return tensor

    def _one_sample(self, batch: Tensor) -> Tensor:
        for level in self._levels:
            batch = Batched(batch, level)
        return batch

    def pull(self, cotangents: Sequence[Tensor | None]) -> list[Tensor]:
        """A gradient for each input, from one for each output."""
        return self._propagate(self._results, cotangents, self._variables)

    def push(self, tangents: Sequence[Tensor | None]) -> list[Tensor]:
        """A tangent for each output, from one for each input."""
        cotangents, gradients = self._transposed
        return self._propagate(gradients, tangents, cotangents)

    @cached_property
    def _transposed(self) -> tuple[list[Tensor], list[Tensor]]:
        """`pull` is linear in its cotangents, so differentiating it at any of them gives `push`."""
        cotangents = [atenshim.zeros_like(result.detach()).requires_grad_() for result in self._results]
        _retire(cotangents)
        return cotangents, _gradients(self._results, cotangents, self._variables, create_graph=True)

    def _propagate(self, ends: list[Tensor], seeds: Sequence[Tensor | None], starts: list[Tensor]) -> list[Tensor]:
        later = [seed.level for seed in seeds if isinstance(seed, Batched) and seed.level not in self._levels]
        if later:  # a vmap over the seeds alone, which began after the call was recorded
            level = max(later, key=lambda level: level.depth)
            rows = [self._propagate(ends, sample, starts) for sample in level.samples(list(seeds))]
            return list(level.stack("a derivative", rows))
        seeds = [None if seed is None else self._whole_batch(seed) for seed in seeds]
        is_followed = self._is_nested or any(seed is not None and seed.requires_grad for seed in seeds)
        found = _gradients(ends, seeds, starts, create_graph=is_followed and is_grad_enabled())
        return [self._one_sample(_released(derivative)) for derivative in found]
