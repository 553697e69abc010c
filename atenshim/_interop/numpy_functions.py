"""NumPy's other functions on sparse tensors, in NumPy's dtypes. What is not here would make them dense."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from atenshim._core.tensor import Tensor
from atenshim._core.types import Dims
from atenshim._interop.numpy_ufuncs import scalar_type
from atenshim._ops.creation.construction import as_tensor
from atenshim._ops.linalg.einsum import einsum
from atenshim._ops.linalg.products import tensordot
from atenshim._ops.shape.joining import cat, stack
from atenshim._primitives.densifying import dense_result


def _promoted(operands: Sequence[Any], dtype: Any = None) -> list[Tensor]:
    """Tensors, arrays and numbers as tensors of NumPy's common dtype, or of the given one."""
    known = [x if isinstance(x, Tensor | int | float | complex) else np.asarray(x) for x in operands]
    if dtype is None:
        dtype = np.result_type(*(x.dtype.numpy if isinstance(x, Tensor) else x for x in known))
    return [x.to(scalar_type(dtype)) if isinstance(x, Tensor) else as_tensor(np.asarray(x, dtype)) for x in known]


def _reduced(
    function: Any, method: str, a: Tensor, axis: Dims = None, dtype: Any = None, *, keepdims: bool = False
) -> Tensor:
    """NumPy's reductions are dense, and so are these."""
    options = {} if dtype is None else {"dtype": dtype}
    result = scalar_type(function(np.ones(1, a.dtype.numpy), keepdims=True, **options).dtype)
    if isinstance(axis, tuple) and not axis:
        return a.to(result)
    dims = tuple(range(a.ndim)) if axis is None else axis
    if function in (np.sum, np.mean, np.nansum):
        return dense_result(getattr(a, method)(dims, keepdims, dtype=result), method)
    return dense_result(getattr(a, method)(dims, keepdims), method).to(result)


def _concatenate(arrays: Sequence[Any], axis: int | None = 0, *, dtype: Any = None) -> Tensor:
    return cat([part.flatten() if axis is None else part for part in _promoted(arrays, dtype)], axis or 0)


def _einsum(subscripts: str, *operands: Any, dtype: Any = None) -> Tensor:
    promoted = _promoted(operands, dtype)
    return einsum(subscripts, *promoted).to(promoted[0].dtype)


def _tensordot(a: Any, b: Any, axes: Any = 2) -> Tensor:
    left, right = _promoted((a, b))
    return tensordot(left, right, axes)


def _dot(a: Any, b: Any) -> Tensor:
    left, right = _promoted((a, b))
    return tensordot(left, right, ([-1], [max(right.ndim - 2, 0)])) if left.ndim and right.ndim else left * right


def _where(condition: Any, x: Any, y: Any) -> Tensor:
    chosen, otherwise = _promoted((x, y))
    return chosen.where(as_tensor(condition).bool(), otherwise)


def _clip(a: Tensor, a_min: Any = None, a_max: Any = None) -> Any:
    raised = a.clone() if a_min is None else np.maximum(a, a_min)
    return raised if a_max is None else np.minimum(raised, a_max)


def _take(a: Tensor, indices: Any, axis: int | None = None) -> Tensor:
    source = a.flatten() if axis is None else a
    positions = np.asarray(indices).astype(np.int64, casting="same_kind" if np.size(indices) else "unsafe")
    return source[(*[slice(None)] * np.lib.array_utils.normalize_axis_index(axis or 0, source.ndim), positions)]


def _squeeze(a: Tensor, axis: Dims = None) -> Tensor:
    return a.reshape(np.broadcast_to(False, a._shape).squeeze(axis).shape)  # type: ignore[arg-type]


# These would hand NumPy's own arguments to a method of the tensor, so a dense one needs them too.
REDUCTIONS: dict[Any, Callable[..., Tensor]] = {
    **{function: partial(_reduced, function, function.__name__) for function in (np.sum, np.mean, np.any, np.all)},
    **dict.fromkeys((np.max, np.amax), partial(_reduced, np.max, "amax")),
    **dict.fromkeys((np.min, np.amin), partial(_reduced, np.min, "amin")),
}
FUNCTIONS: dict[Any, Callable[..., Tensor]] = {
    **REDUCTIONS,
    np.nansum: partial(_reduced, np.nansum, "nansum"),
    np.concatenate: _concatenate,
    np.stack: lambda arrays, axis=0: stack(_promoted(arrays), axis),
    np.transpose: lambda a, axes=None: a.permute(tuple(range(a.ndim)[::-1] if axes is None else axes)),
    np.swapaxes: lambda a, axis1, axis2: a.transpose(axis1, axis2),
    np.reshape: lambda a, shape: a.reshape(shape),
    np.ravel: lambda a: a.flatten(),
    np.squeeze: _squeeze,
    np.take: _take,
    np.tensordot: _tensordot,
    np.dot: _dot,
    np.einsum: _einsum,
    np.where: _where,
    np.clip: _clip,
    np.real: lambda val: val.real,
}
