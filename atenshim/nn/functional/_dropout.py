"""Dropout of cells or of whole channels."""

from __future__ import annotations

import warnings
from collections.abc import Callable

from atenshim._core.tensor import Tensor
from atenshim._ops.nn import dropout as ops
from atenshim.nn.functional._activation import run


def _drop(op: Callable[..., Tensor], input: Tensor, p: float, training: bool, inplace: bool) -> Tensor:
    ops.check_probability(p, ValueError)
    return run(op, inplace, input, p, True) if training and p else input


def _drop_channels(input: Tensor, is_batch: bool, p: float, training: bool, inplace: bool) -> Tensor:
    if is_batch:
        return _drop(ops.feature_dropout, input, p, training, inplace)
    dropped = _drop(ops.feature_dropout, input.unsqueeze(0), p, training, inplace)
    return input if inplace else dropped.squeeze(0)


def _warn_unless(ndims: tuple[int, int], input: Tensor, name: str) -> None:
    if input.ndim not in ndims:
        warnings.warn(f"{name} is meant for a {ndims[0]}-D or {ndims[1]}-D input, not {input.ndim}-D.", stacklevel=3)


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Of a sparse tensor, this drops stored values and keeps them as stored zeros."""
    return _drop(ops.dropout, input, p, training, inplace)


def alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    """Dropout for `selu` networks, which keeps a mean of 0 and a variance of 1."""
    return _drop(ops.alpha_dropout, input, p, training, inplace)


def feature_alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    """`alpha_dropout` that drops whole channels."""
    return _drop(ops.feature_alpha_dropout, input, p, training, inplace)


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each channel of a sequence with probability `p`, and scale the others up to make up for it."""
    if input.ndim not in (2, 3):
        raise RuntimeError(f"dropout1d: expected a 2-D or 3-D input, but got size {list(input.shape)}")
    return _drop_channels(input, input.ndim == 3, p, training, inplace)


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each channel of an image with probability `p`, and scale the others up to make up for it."""
    _warn_unless((3, 4), input, "dropout2d")
    return _drop_channels(input, True, p, training, inplace)  # torch takes a 3-D input for a batch too


def dropout3d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each channel of a volume with probability `p`, and scale the others up to make up for it."""
    _warn_unless((4, 5), input, "dropout3d")
    return _drop_channels(input, input.ndim == 5, p, training, inplace)
