"""Dropout. Each call draws what torch's does: one Bernoulli number per cell, or per channel."""

from __future__ import annotations

from atenshim._core.registry import function, sparse_kernel
from atenshim._core.tensor import Tensor
from atenshim._ops.creation.factories import empty, empty_like
from atenshim._primitives.entries import assemble, entries
from atenshim.c10.limits import check_implicit_dense

_SELU_FLOOR = -1.7580993408473766  # selu(-inf), which alpha dropout puts in place of zero


def check_probability(p: float, error: type[Exception] = RuntimeError) -> None:
    if not 0 <= p <= 1:
        raise error(f"dropout takes a probability from 0 to 1, and p is {p}")


def _dropout(input: Tensor, p: float, train: bool, *, by_channel: bool = False, alpha: bool = False) -> Tensor:
    check_probability(p)
    if not (train and p and input.numel()):
        return input
    if p == 1:
        return input * False  # zero in every dtype
    if by_channel and input.ndim < 2:
        raise RuntimeError(
            f"dropping whole channels takes a batch dim and a channel dim, and the input has {input.ndim} dims"
        )
    shape = input._shape[:2] + (1,) * (input.ndim - 2) if by_channel else input._shape
    if input._sparse is not None:
        check_implicit_dense(input._shape if alpha else shape, "the draws of this dropout")
    kept = empty(shape, dtype=input.dtype) if by_channel or input._sparse is not None else empty_like(input)
    kept.bernoulli_(1 - p)
    if not alpha:
        return input * kept.div_(1 - p)
    scale: float = (
        (1 - p) * (1 + p * _SELU_FLOOR**2)
    ) ** -0.5  # restores unit variance, as the shift restores zero mean
    return input * (kept * scale) + (1 - p - kept) * (_SELU_FLOOR * scale)


@function(inplace=True, overloads="default")
def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """If `train`, zero each element with chance `p` and divide the rest by `1 - p`."""
    return _dropout(input, p, train)


@sparse_kernel(dropout)
def _dropout_stored(input: Tensor, p: float, train: bool) -> Tensor:
    check_probability(p)
    if not (train and p):
        return input
    pattern, values = entries(input).distinct()  # a cell goes or stays as a whole
    return assemble(pattern, dropout(values, p, train))._in_layout_of(input)


@function(inplace=True, overloads="default")
def feature_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """`dropout` of whole channels, which lie along dim 1."""
    return _dropout(input, p, train, by_channel=True)


@function(inplace=True, overloads="default")
def alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """Dropout for `selu` networks, which keeps a mean of 0 and a variance of 1."""
    return _dropout(input, p, train, alpha=True)


@function(inplace=True, overloads="default")
def feature_alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """`alpha_dropout` of whole channels, which lie along dim 1."""
    return _dropout(input, p, train, by_channel=True, alpha=True)
