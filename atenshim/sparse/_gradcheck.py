"""Checking a function of sparse tensors with a checker that knows only dense ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from atenshim._core.tensor import Tensor
from atenshim._primitives.entries import assemble
from atenshim.autograd.gradcheck import as_arguments, is_varied, varied_entries


def as_sparse_gradcheck(gradcheck: Callable[..., bool]) -> Callable[..., bool]:
    """Extend `gradcheck` or `gradgradcheck` to sparse inputs and outputs, by checking a function of their values.

    >>> check = torch.sparse.as_sparse_gradcheck(torch.autograd.gradcheck)
    >>> a = torch.eye(2, dtype=torch.float64).to_sparse().requires_grad_()
    >>> check(lambda a: torch.sparse.softmax(a, 1), (a,), masked=True)
    True
    """

    def check(func: Callable[..., Any], inputs: Any, *args: Any, masked: bool = False, **kwargs: Any) -> bool:
        dense_inputs, patterns = list(as_arguments(inputs)), {}
        for position, input in enumerate(dense_inputs):
            if is_varied(input) and input._sparse is not None:
                patterns[position], values = varied_entries(input, masked)
                dense_inputs[position] = values.requires_grad_()

        def on_values(*given: Any) -> tuple[Any, ...]:
            results = func(*(assemble(patterns[k], arg) if k in patterns else arg for k, arg in enumerate(given)))
            return tuple(
                result.to_dense(masked_grad=masked) if isinstance(result, Tensor) else result
                for result in as_arguments(results)
            )

        return gradcheck(on_values, tuple(dense_inputs), *args, **kwargs)

    return check
