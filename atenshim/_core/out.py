"""The `out=` form of an op, derived from its function."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from math import prod
from typing import Any

from atenshim._core.derivative import is_recorded
from atenshim._core.grad_mode import mode
from atenshim._core.mutation import overwrite
from atenshim._core.overriding import operands_of
from atenshim._core.parameters import Parameters
from atenshim._core.sparse_writes import Write
from atenshim._core.tensor import Tensor
from atenshim.c10 import ScalarType, can_cast

# As in torch, these compute in the dtype of `out`, and so does every factory.
_ACCUMULATING = frozenset(("sum", "nansum", "prod", "cumsum", "cumprod", "mean", "nanmean"))
# These fill an `out` of as many elements, whatever its shape.
_RANGES = frozenset(("arange", "range", "linspace", "logspace"))
# These give positions, which another dtype might not hold. So do the integer parts of results with several.
_POSITIONS = frozenset(("nonzero", "argmax", "argmin", "argsort", "multinomial", "searchsorted", "bucketize"))


def call_with_out(
    name: str, parameters: Parameters, kernel: Callable[..., Any], /, *args: Any, out: Any, **kwargs: Any
) -> Any:
    if mode.recording and is_recorded(list(operands_of((*args, out), kwargs))):
        raise RuntimeError(f"{name}(): autograd cannot follow a write to out=, and an argument requires grad")
    if isinstance(out, Tensor) and (parameters.is_factory or name in _ACCUMULATING):
        if kwargs.get("dtype") not in (None, out.dtype):
            raise RuntimeError(f"{name}(): dtype={kwargs['dtype']} disagrees with out, which is {out.dtype}")
        kwargs = kwargs | {"dtype": out.dtype}
        if parameters.is_factory and kwargs.get("layout") is None:
            kwargs["layout"] = out.layout
    result = kernel(*args, **kwargs)
    if not isinstance(result, tuple):
        return _write(name, result, out, exact=name in _POSITIONS)
    if not isinstance(out, tuple | list) or len(out) != len(result):
        raise TypeError(f"{name}() has {len(result)} results, so out must hold that many Tensors")
    written = [
        _write(name, part, target, exact=place > 0 and part.dtype is ScalarType.Long)
        for place, (part, target) in enumerate(zip(result, out, strict=True))
    ]
    return getattr(result, "_make", tuple)(written)


def _write(name: str, result: object, out: object, exact: bool) -> Tensor:
    if not isinstance(out, Tensor) or not isinstance(result, Tensor):
        raise TypeError(f"{name}(): out must be a Tensor, for an op that returns one")
    if exact and out.dtype is not result.dtype:
        raise RuntimeError(f"{name}(): the out for positions must be {result.dtype}, not {out.dtype}")
    wants_grad = result.requires_grad  # a factory's option
    result = result.detach() if wants_grad else result
    result = result.to(out.dtype) if name == "bernoulli" else suited(name, result, out)
    if name in _RANGES and out.numel() == result.numel():
        result = result.reshape(out._shape)
    if out._shape != result._shape and out._sparse is None:
        _resize(name, out, result._shape)
    overwrite(out, result, write=Write.by(name, out))
    return out.requires_grad_() if wants_grad else out


def _resize(name: str, out: Tensor, shape: tuple[int, ...]) -> None:
    base, count = out._base, out.numel()
    fits_inside = out.is_contiguous() and prod(shape) <= count
    if base is not None and base.numel() > count and not fits_inside:
        raise RuntimeError(
            f"{name}(): out is a view of size {list(out.shape)}, and a result of size {list(shape)} would overwrite "
            "elements outside it"
        )
    if count:
        warnings.warn(f"An output of shape {list(out.shape)} was resized to {list(shape)}.", stacklevel=5)
    out.resize_(shape)


def suited(name: str, result: Tensor, target: Tensor) -> Tensor:
    """`result` in the target's dtype and layout."""
    if result.dtype is not target.dtype:
        if not can_cast(result.dtype, target.dtype):
            raise RuntimeError(f"{name}(): a {result.dtype} result can't be cast to the {target.dtype} of its target")
        result = result.to(target.dtype)
    return result if result.layout is target.layout else result._in_layout_of(target)
