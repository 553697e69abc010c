"""Sparse kernels for the ops that are views on strided tensors."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from atenshim._core.origin import Origin, Step
from atenshim._core.registry import Function, sparse_kernel
from atenshim._core.tensor import Tensor


def view_kernel(
    declared: Callable[..., Any] | str, put: Callable[..., Tensor], torch_runs: Callable[..., bool] | bool = False
) -> Callable[[Function], Function]:
    """`sparse_kernel` for a view op, whose result passes writes on to its source.

    put: gives the whole with the part replaced, from the whole, the new part and the op's other arguments.
    torch_runs: whether torch has this view for sparse tensors; or a test of the op's other arguments.
    """

    def install(kernel: Function) -> Function:
        @sparse_kernel(declared)
        def call(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
            result: Tensor = kernel(input, *args, **kwargs)
            if result is input or result._sparse is None:
                return result
            step = Step(
                lambda whole: kernel(whole, *args, **kwargs), lambda whole, part: put(whole, part, *args, **kwargs)
            )
            origin, every = input._origin, not (torch_runs(*args, **kwargs) if callable(torch_runs) else torch_runs)
            if origin is None or origin.root() is None:
                result._origin = Origin(weakref.ref(input), input._version, (step,), every)
            else:
                result._origin = Origin(*origin[:2], (*origin.steps, step), every and origin.takes_every_write)
            return result

        return kernel

    return install
