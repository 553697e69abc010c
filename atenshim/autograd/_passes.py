"""Backward passes over several outputs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._python.backward import as_tuple, differentiate


def backward(
    tensors: Tensor | Iterable[Tensor],
    grad_tensors: Tensor | Iterable[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Tensor | Iterable[Tensor] | None = None,
) -> None:
    """Add the gradients of `tensors` to the `.grad` of every leaf that they depend on, or of `inputs` only."""
    differentiate(tensors, grad_tensors, inputs, retain_graph, create_graph, accumulate=True)


def grad(
    outputs: Tensor | Iterable[Tensor],
    inputs: Tensor | Iterable[Tensor] | Mapping[str, Tensor],
    grad_outputs: Tensor | Iterable[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> Any:
    """A tuple with the gradient of `outputs` for each input, or a dict for a dict of inputs. `.grad` is left alone."""
    if not only_inputs:
        raise NotImplementedError("only_inputs=False is not supported; backward() adds to every leaf's .grad")
    if materialize_grads and allow_unused is False:
        raise ValueError("materialize_grads=True gives zeros for unused inputs, which allow_unused=False forbids")
    roots, ends = as_tuple(outputs), as_tuple(inputs.values() if isinstance(inputs, Mapping) else inputs)
    if is_grads_batched:
        found = _batched(
            roots, ends, as_tuple(() if grad_outputs is None else grad_outputs), retain_graph, create_graph
        )
    else:
        found = differentiate(roots, grad_outputs, ends, retain_graph, create_graph, accumulate=False)
    for position, input in enumerate(ends):
        if found[position] is None and materialize_grads:
            found[position] = atenshim.zeros_like(input, requires_grad=create_graph)
        elif found[position] is None and not allow_unused:
            raise RuntimeError(
                f"the outputs do not depend on input {position}; with allow_unused=True its gradient is None"
            )
    return dict(zip(inputs, found, strict=True)) if isinstance(inputs, Mapping) else tuple(found)


def _batched(
    roots: tuple[Tensor, ...], ends: tuple[Tensor, ...], batches: tuple[Tensor, ...], retain: bool | None, create: bool
) -> list[Tensor | None]:
    sizes = {len(batch) for batch in batches}
    if len(sizes) != 1 or 0 in sizes:
        raise RuntimeError(f"is_grads_batched needs grad_outputs of one positive batch size, not {sorted(sizes)}")
    last = sizes.pop() - 1
    rows: list[Any] = [
        differentiate(roots, seeds, ends, retain if row == last else True, create, accumulate=False)
        for row, seeds in enumerate(zip(*batches, strict=True))
    ]
    return [None if column[0] is None else atenshim.stack(column) for column in zip(*rows, strict=True)]
