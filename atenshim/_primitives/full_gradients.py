"""Gradients at a sparse tensor's absent cells.

An op written with `entries` and `assemble` passes a gradient to the stored entries alone. That is all that a
constructor's values can use, but torch shows a sparse leaf the rest too. One test, `needs_full_gradient`, tells the two
apart, and an op that torch differentiates then takes its strided derivative.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from atenshim._core.derivative import Derivative, is_recorded, record
from atenshim._core.engine import run_backward
from atenshim._core.grad_mode import call_recording, mode
from atenshim._core.graph import Gradients
from atenshim._core.tensor import Tensor, wrap
from atenshim.c10.limits import MAX_IMPLICIT_DENSE


def needs_full_gradient(operand: object) -> bool:
    """Whether this is a sparse tensor whose gradient could reach a leaf with its absent cells."""
    return (
        isinstance(operand, Tensor)
        and operand._sparse is not None
        and is_recorded((operand,))
        and not (operand._node is not None and operand._node.masks_gradient)
    )


def with_full_gradient(derivative: Derivative, compute: Callable[..., Tensor], *args: Any) -> Tensor:
    """compute(*args), differentiated by `derivative` if an argument needs its full gradient."""
    if not any(map(needs_full_gradient, args)):
        return compute(*args)
    result = call_recording(False, lambda: compute(*args)._alias())
    derivative.attach(args, result)
    if result._node is not None and result.numel() > MAX_IMPLICIT_DENSE:
        result._node.masks_gradient = True  # later ops could only refuse to make a dense gradient
    return result


def with_linear_gradient(result: Tensor, op: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    """`result`, which is the linear `op(*inputs)`, with a full gradient for the inputs that need one.

    A gradient on the result's own entries stays as cheap as it was. Any other goes through the op on strided tensors.
    """
    if not any(map(needs_full_gradient, inputs)) or max(x.numel() for x in (result, *inputs)) > MAX_IMPLICIT_DENSE:
        return result
    models = [(x._shape, x.dtype.numpy, x.dtype.is_inexact) for x in inputs]
    stored = 0 if result._sparse is None else result._sparse.values.size

    def backward(grads: Gradients, _wanted: Sequence[bool]) -> Gradients:
        (g,) = grads
        assert g is not None
        if g._sparse is not None and g._sparse.values.size <= stored:
            return [g, *[None] * len(models)]
        zeros = [
            wrap(np.broadcast_to(np.zeros((), dtype), shape)).requires_grad_(varies) for shape, dtype, varies in models
        ]
        strided = call_recording(True, op, *zeros)
        varied = [x for x in zeros if x.requires_grad]
        found = iter(run_backward([strided], [g.to_dense()], varied, create_graph=mode.recording, accumulate=False))
        full = [next(found) if x.requires_grad else None for x in zeros]
        return [None, *(x if x is None or g._sparse is None else x.to_sparse() for x in full)]

    name = "CloneBackward0" if result._node is None else result._node.name()
    node = record(name, [result, *inputs], [output := result._alias()], backward)
    node.holds_tensors, node.takes_sparse = False, True
    return output
