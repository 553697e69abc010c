"""Sparse kernels for the ops that are views on strided tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from atenshim._core.registry import Function, sparse_kernel
from atenshim._core.sparse_views import Step, ViewOp, as_view
from atenshim._core.tensor import Tensor


def view_kernel(
    declared: Callable[..., Any] | str,
    put: Callable[..., Tensor],
    torch_runs: Callable[..., bool] | None = None,
    merged: Callable[[Step, Step], tuple[Any, ...] | None] | None = None,
) -> Callable[[Function], Function]:
    """`sparse_kernel` for a view op, whose result shows writes to its source and passes its own on.

    put, merged: see ViewOp.
    torch_runs: says from the op's arguments whether torch has this view of a sparse tensor.
    """

    def install(kernel: Function) -> Function:
        view_op = ViewOp(kernel, put, merged)

        @sparse_kernel(declared)
        def call(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
            result: Tensor = kernel(input, *args, **kwargs)
            if result is input or result._sparse is None:
                return result
            step = Step(view_op, input._shape, args, kwargs)
            return as_view(result, input, step, torch_runs is not None and torch_runs(input, *args, **kwargs))

        return kernel

    return install


def if_coo(input: Tensor, *_args: Any, **_kwargs: Any) -> bool:
    """The `torch_runs` of a view that torch has for COO alone."""
    return input.is_sparse
