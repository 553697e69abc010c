"""The in-place form of an op, derived from its function."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from atenshim._core.conjugates import Mirror
from atenshim._core.derivative import is_recorded
from atenshim._core.mutation import become, overwrite, snapshot
from atenshim._core.out import suited
from atenshim._core.sparse_writes import BEYOND_TORCH, Write
from atenshim._core.tensor import Tensor

if TYPE_CHECKING:
    from atenshim._core.registry import Op


def in_place_kernel(declared: Op, compute: Callable[..., Tensor], is_strided: bool) -> Callable[..., Tensor]:
    name = f"{declared.name}_"

    def kernel(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if is_recorded((input, *args, *kwargs.values()) if kwargs else (input, *args)):
            result = compute(*snapshot(input, args, declared.saves_input or not is_strided), **kwargs)
        elif (
            is_strided
            and declared.write_through is not None
            and type(input._placeholder) is not Mirror
            and (input._view is None or not is_recorded((input._base,)))
            and declared.write_through(input, *args, **kwargs) is not NotImplemented
        ):
            return input
        else:
            result = compute(input, *args, **kwargs)
        if result._shape != input._shape:
            raise RuntimeError(
                f"{name}(): the operands broadcast to {list(result.shape)}, which a target of size "
                f"{list(input.shape)} cannot hold"
            )
        write = BEYOND_TORCH if is_strided else Write.by(declared.name, input, (*args, *kwargs.values()))
        return overwrite(input, suited(name, result, input), from_target=True, write=write)

    return kernel


def metadata_kernel(compute: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def kernel(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return become(input, compute(input, *args, **kwargs))

    return kernel
