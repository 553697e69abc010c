"""Powers and the exponential of a matrix."""

from __future__ import annotations

import operator

from atenshim._core.derivative import primitive
from atenshim._core.registry import aten, op
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._ops.linalg.matrices import identity, strided_matrices
from atenshim._ops.linalg.solve import linalg_inv
from atenshim._primitives.densifying import dense_result


@primitive(input=lambda g: g.new_zeros(g.shape))
def _zeroth_power(input: Tensor) -> Tensor:
    return identity(input.dtype, input._shape[-1]).expand(input._shape).clone()


@aten
def linalg_matrix_power(input: Tensor, n: int) -> Tensor:
    """A square matrix multiplied by itself `n` times. A negative `n` uses its inverse."""
    if input.ndim < 2 or input._shape[-2] != input._shape[-1]:
        raise RuntimeError(f"linalg.matrix_power: expected square matrices, but got size {list(input.shape)}")
    if (n := operator.index(n)) in (0, 1):
        return input.clone() if n else _zeroth_power(dense_result(input, "matrix_power"))
    result = base = input if n > 0 else linalg_inv(input)
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result
        if bit == "1":
            result = result @ base
    return result


@op
def matrix_power(input: Tensor, n: int) -> Tensor:
    """A square matrix multiplied by itself `n` times. A negative `n` uses its inverse."""
    return linalg_matrix_power(input, n)


def _exponential_derivative(A: Tensor, direction: Tensor) -> Tensor:
    """The upper right block of exp([[A, direction], [0, A]])."""
    size, pair = A._shape[-1], identity(A.dtype, 2)
    scale = direction.detach().abs().sum((-2, -1), keepdim=True)  # a large direction would cost A its precision
    scale = scale.where(scale > 0, 1)
    blocks = pair.kron(A) + pair.flip(0).triu().kron(direction / scale)
    return _exponential(blocks).narrow(-2, 0, size).narrow(-1, size, size) * scale


@primitive(holomorphic=True, A=lambda g, A: _exponential_derivative(A.mT, g))
def _exponential(A: Tensor) -> Array:
    from scipy.linalg import expm

    result: Array = expm(A._array) if A.numel() else A._array.copy()
    return result


@aten
def linalg_matrix_exp(input: Tensor) -> Tensor:
    """The sum of `matrix_power(input, k) / k!` over all k, for each square matrix."""
    A = strided_matrices("linalg.matrix_exp", input, square=True, halves=True)
    return _exponential(A.to(A.dtype.opmath)).to(A.dtype)


@op
def matrix_exp(input: Tensor) -> Tensor:
    """The sum of `matrix_power(input, k) / k!` over all k, for each square matrix."""
    return linalg_matrix_exp(input)
