"""Real and imaginary parts, and conjugation."""

from __future__ import annotations

import numpy as np

from atenshim._core.derivative import view
from atenshim._core.registry import attach_as, function, op
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._ops.elementwise import Elementwise


@view(lambda g: g)
def _real(input: Array) -> Array:
    return input.real


@view(lambda g: g * 1j)
def _imag(input: Array) -> Array:
    return input.imag


@function
def real(input: Tensor) -> Tensor:
    return _real(input) if input.is_complex() else input


@function
def imag(input: Tensor) -> Tensor:
    if not input.is_complex():
        raise RuntimeError("imag is not implemented for tensors with non-complex dtypes.")
    return _imag(input)


attach_as("real", property(real))
attach_as("imag", property(imag))

_conj = Elementwise("conj", np.conjugate, holomorphic=False, takes_sparse=True, input=lambda g: conj(g))


@op(inplace=True, elementwise=True, aliases="_conj_physical")
def conj_physical(input: Tensor) -> Tensor:
    return _conj(input) if input.is_complex() else input


@op
def conj(input: Tensor) -> Tensor:
    """Computed at once, where torch sets a lazy flag."""
    return conj_physical(input) if input.is_complex() else input
