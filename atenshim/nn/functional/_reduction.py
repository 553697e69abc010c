"""How a loss is reduced, and what its arguments must satisfy."""

from __future__ import annotations

import warnings

from atenshim._core.tensor import Tensor
from atenshim._ops.nn.losses import Reduction

_CODES = {code.name.lower(): code for code in Reduction}


def reduction_name(reduction: str, size_average: bool | None, reduce: bool | None) -> str:
    """`reduction`, unless the two flags that it replaced are given."""
    if size_average is None and reduce is None:
        return reduction
    name = "none" if reduce is not None and not reduce else "mean" if size_average is None or size_average else "sum"
    warnings.warn(f"size_average and reduce are deprecated; pass reduction='{name}'.", stacklevel=4)
    return name


def reduction_code(reduction: str, size_average: bool | None = None, reduce: bool | None = None) -> Reduction:
    if (code := _CODES.get(reduction_name(reduction, size_average, reduce))) is None:
        raise ValueError(f"there is no reduction {reduction!r}; choose 'mean', 'sum' or 'none'")
    return code


def require_size(name: str, tensor: Tensor | None, input: Tensor) -> None:
    if tensor is not None and tensor._shape != input._shape:
        raise ValueError(f"{name} has size {list(tensor.shape)}, and needs the input's, {list(input.shape)}")
