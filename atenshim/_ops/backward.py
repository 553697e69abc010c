"""Starting a backward pass."""

from __future__ import annotations

from collections.abc import Sequence

from atenshim._core.engine import run_backward
from atenshim._core.registry import attach
from atenshim._core.tensor import Tensor


def seed_gradient(output: Tensor, gradient: Tensor | None) -> Tensor:
    """The gradient that a backward pass starts from at `output`."""
    if gradient is None:
        if output.requires_grad and (output.numel() != 1 or output.is_complex()):
            raise RuntimeError("grad can be implicitly created only for real scalar outputs")
        return output.new_ones(output._shape)
    if not isinstance(gradient, Tensor):
        raise TypeError(f"gradients can be either Tensors or None, but got {type(gradient).__name__}")
    if gradient._shape != output._shape or gradient.is_complex() != output.is_complex():
        raise RuntimeError(
            f"Mismatch between a {gradient.dtype} gradient of shape {gradient.shape} "
            f"and its {output.dtype} output of shape {output.shape}"
        )
    return gradient


@attach
def backward(
    self: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Tensor | Sequence[Tensor] | None = None,
) -> None:
    """Add this tensor's gradient to the `.grad` of every leaf that it depends on, or of `inputs` only."""
    ends = None if inputs is None else [inputs] if isinstance(inputs, Tensor) else list(inputs)
    if ends is not None and not ends:
        raise RuntimeError("'inputs' argument to backward() cannot be empty.")
    retain_graph = create_graph if retain_graph is None else retain_graph
    run_backward([self], [seed_gradient(self, gradient)], ends, retain_graph=retain_graph, create_graph=create_graph)
