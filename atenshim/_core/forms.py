"""The in-place and `out=` forms of an op, derived from its function."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from atenshim._core.derivative import is_recorded
from atenshim._core.diagnosis import diagnose
from atenshim._core.mutation import become, overwrite, snapshot
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import ignoring_float_errors
from atenshim.c10 import can_cast

if TYPE_CHECKING:
    from atenshim._core.registry import Op


def in_place_form(declared: Op) -> Callable[..., Tensor]:
    name = f"{declared.name}_"

    def call(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if not isinstance(input, Tensor):
            raise TypeError(f"{name}(): argument 'input' must be Tensor, not {type(input).__name__}")
        if is_recorded((input, *args, *kwargs.values()) if kwargs else (input, *args)):
            result = declared.call(*snapshot(input, args), **kwargs)
        else:
            if (
                declared.write_through is not None
                and input._sparse is None
                and (input._view is None or not is_recorded((input._base,)))
            ):
                try:
                    if (
                        ignoring_float_errors().run(declared.write_through, input, *args, **kwargs)
                        is not NotImplemented
                    ):
                        return input
                except Exception as error:
                    diagnose(name, declared.strided, (input, *args), kwargs, error)
                    raise
            result = declared.call(input, *args, **kwargs)
        if result._shape != input._shape:
            raise RuntimeError(
                f"output with shape {list(input.shape)} doesn't match the broadcast shape {list(result.shape)}"
            )
        return overwrite(input, _suited(name, result, input), from_target=True)

    return call


def metadata_form(declared: Op) -> Callable[..., Tensor]:
    def call(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return become(input, declared.call(input, *args, **kwargs))

    return call


def write_out(name: str, result: Any, out: Any) -> Any:
    if isinstance(result, tuple):
        if not isinstance(out, tuple | list) or len(out) != len(result):
            raise TypeError(f"{name}(): out must be a tuple of {len(result)} Tensors")
        written = [write_out(name, part, target) for part, target in zip(result, out, strict=True)]
        return tuple(written) if type(result) is tuple else type(result)(*written)
    if not isinstance(out, Tensor) or not isinstance(result, Tensor):
        raise TypeError(f"{name}(): out must be a Tensor, for an op that returns one")
    result = _suited(name, result, out)
    if out._shape == result._shape:
        return overwrite(out, result)
    if out.numel() and out._sparse is None:
        warnings.warn(f"An output of shape {list(out.shape)} was resized to {list(result.shape)}.", stacklevel=4)
    return overwrite(out if out._sparse is not None else out.resize_(result._shape), result)


def _suited(name: str, result: Tensor, target: Tensor) -> Tensor:
    """`result` in the target's dtype and layout."""
    if result.dtype is not target.dtype:
        if not can_cast(result.dtype, target.dtype):
            raise RuntimeError(
                f"{name}(): result type {result.dtype.name} can't be cast to the desired output type "
                f"{target.dtype.name}"
            )
        result = result.to(target.dtype)
    return result if result.layout is target.layout else result._in_layout_of(target)
