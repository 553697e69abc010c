"""Variance, standard deviation and covariance."""

from __future__ import annotations

import warnings
from collections.abc import Callable

from atenshim._core.arguments import wrap_dims
from atenshim._core.registry import function, op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Dims
from atenshim._ops.pointwise.complex_parts import complex_
from atenshim._ops.reduction.sums import reduced_count
from atenshim._primitives.checks import check_category
from atenshim.c10 import Layout, ScalarType

_OVERLOADS = "default dim correction out correction_out"


def variance_arguments(dim: Dims, unbiased: bool | None, correction: float | None) -> tuple[Dims, float]:
    """The dims and the correction. A bool in the place of `dim` is `unbiased`."""
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    if unbiased is not None and correction is not None:
        raise TypeError("give either unbiased or correction, not both")
    return dim, int(unbiased is None or unbiased) if correction is None else correction


def degrees_of_freedom(count: float, correction: float) -> float:
    if count <= correction:
        warnings.warn(f"degrees of freedom is <= 0: the correction is {correction} for {count} elements", stacklevel=5)
    return max(count - correction, 0)


def squared_magnitude(input: Tensor) -> Tensor:
    return input.real.square() + input.imag.square() if input.is_complex() else input.square()


def in_double(input: Tensor) -> Tensor:
    """Squares can leave the range of a narrower dtype while the variance or its root does not."""
    check_category("var", input.dtype, "fc")
    return input.to(ScalarType.ComplexDouble if input.is_complex() else ScalarType.Double)


@op(overloads=_OVERLOADS)
def var(
    input: Tensor,
    dim: Dims | bool = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The variance over `dim`, or of all. It divides by the count less `correction`, which defaults to 1."""
    dim, correction = variance_arguments(dim, unbiased, correction)
    wide = in_double(input)
    first = wide.detach()
    for axis in wrap_dims(dim, input.ndim) if input.numel() else ():
        first = first.narrow(axis, 0, 1)
    offsets = wide - first  # equal elements then have no variance at all, though their mean may round
    total = squared_magnitude(offsets - offsets.mean(dim, keepdim=True)).sum(dim, keepdim)
    return (total / degrees_of_freedom(reduced_count(input, dim), correction)).to(input.dtype.to_real())


@op(overloads=_OVERLOADS)
def std(
    input: Tensor,
    dim: Dims | bool = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The standard deviation over `dim`, or of all: the square root of `var`."""
    variance = var(in_double(input), dim, unbiased, keepdim, correction=correction)
    return variance.relu().sqrt().to(input.dtype.to_real())  # relu stops the root's infinite slope at zero


@function(overloads="default dim correction correction_out")
def var_mean(
    input: Tensor,
    dim: Dims | bool = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """`var` and `mean` as a pair."""
    dim, correction = variance_arguments(dim, unbiased, correction)
    return var(input, dim, None, keepdim, correction=correction), input.mean(dim, keepdim)


@function(overloads="default dim correction correction_out")
def std_mean(
    input: Tensor,
    dim: Dims | bool = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """`std` and `mean` as a pair."""
    dim, correction = variance_arguments(dim, unbiased, correction)
    return std(input, dim, None, keepdim, correction=correction), input.mean(dim, keepdim)


def _checked_weights(name: str, weights: Tensor, accepts: str, observations: int) -> Tensor:
    check_category(f"cov with {name}", weights.dtype, accepts)
    if weights.ndim > 1 or weights.numel() != observations:
        raise RuntimeError(f"cov(): {name} of size {list(weights.shape)} do not suit {observations} observations")
    if (weights < 0).any():
        raise RuntimeError(f"cov(): {name} cannot be negative")
    return weights


def _scatter_matrix(rows: Tensor, weights: Tensor, total: Tensor) -> Tensor:
    centred = rows - (rows * weights).sum(1, keepdim=True) / total
    return centred.mm((centred * weights).t().conj())


def weighted_covariance(
    input: Tensor,
    correction: int,
    fweights: Tensor | None,
    aweights: Tensor | None,
    scatter_matrix: Callable[[Tensor, Tensor, Tensor], Tensor],
) -> Tensor:
    """`cov`, given the way to the weighted products of centred rows, from the rows, the weights and their total."""
    check_category("cov", input.dtype, "ifc")
    if input.ndim > 2:
        raise RuntimeError(f"cov() takes a number, a vector or a matrix, and the input has {input.ndim} dims")
    rows = input if input.ndim == 2 else input.reshape(1, input.numel())
    observations = rows._shape[1]
    if fweights is None:
        weights = rows.new_ones(observations, dtype=ScalarType.Long, layout=Layout.Strided)
    else:
        weights = _checked_weights("fweights", fweights, "i", observations)
    if aweights is not None:
        _checked_weights("aweights", aweights, "f", observations)
        weights = aweights if fweights is None else weights * aweights
    total = weights.sum()
    if observations and not total:
        raise RuntimeError("cov(): the weights add up to zero")
    lost = correction if aweights is None else correction * (weights * aweights).sum() / total
    degrees = total - lost if degrees_of_freedom(total.item(), float(lost)) else 0
    return (scatter_matrix(rows, weights, total) / degrees).squeeze()


@op(overloads="default")
def cov(
    input: Tensor, *, correction: int = 1, fweights: Tensor | None = None, aweights: Tensor | None = None
) -> Tensor:
    """The covariance of each two variables. Rows are variables, and columns are observations."""
    return weighted_covariance(input, correction, fweights, aweights, _scatter_matrix)


@op(overloads="default")
def corrcoef(input: Tensor) -> Tensor:
    """Pearson's correlation of each two rows."""
    covariance = cov(input)
    if not covariance.ndim:
        return covariance / covariance
    deviations = covariance.diagonal().real.sqrt()
    ratios = covariance / deviations.unsqueeze(1) / deviations
    if ratios.is_complex():
        return complex_(ratios.real.clamp(-1, 1), ratios.imag.clamp(-1, 1))
    return ratios.clamp(-1, 1)
