"""Differences between neighbours along a dim, and the trapezoidal rule."""

from __future__ import annotations

from atenshim._core.arguments import wrap_dim
from atenshim._core.registry import function, op
from atenshim._core.tensor import Tensor
from atenshim._ops.shape.joining import cat
from atenshim._primitives.checks import check_category
from atenshim.c10 import ScalarType


def _neighbours(input: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """All but the last along `dim`, and all but the first."""
    size = input.size(dim)
    pairs = max(size - 1, 0)
    return input.narrow(dim, 0, pairs), input.narrow(dim, size - pairs, pairs)


@op
def diff(
    input: Tensor, n: int = 1, dim: int = -1, prepend: Tensor | None = None, append: Tensor | None = None
) -> Tensor:
    """Each element less the one before it along `dim`, taken `n` times, after joining `prepend` and `append`."""
    if not input.ndim or n < 0:
        raise RuntimeError(f"diff needs a tensor with dimensions and an order n >= 0, but got {input.ndim}-D and {n}")
    dim = wrap_dim(dim, input.ndim)
    if not n:
        return input.clone()
    parts = [part for part in (prepend, input, append) if part is not None]
    result = cat(parts, dim) if len(parts) > 1 else input
    for _ in range(min(n, result.size(dim) + 1)):
        before, after = _neighbours(result, dim)
        result = after ^ before if result.dtype is ScalarType.Bool else after - before
    return result


def _strips(y: Tensor, x: Tensor | None, dx: float | None, dim: int) -> Tensor:
    """Twice the area between each two neighbours."""
    check_category("trapezoid", y.dtype, "ifc")
    if x is not None and dx is not None:
        raise TypeError("give either x or dx, not both")
    left, right = _neighbours(y, dim)
    if x is None:
        return (left + right) * (1 if dx is None else dx)
    check_category("trapezoid", x.dtype, "ifc")
    if x.ndim == 1:
        if len(x) != y.size(dim):
            raise RuntimeError(f"trapezoid(): x gives {len(x)} places for {y.size(dim)} points")
        x = x.reshape(len(x), *[1] * (-dim - 1))
    return (left + right) * diff(x.reshape((1,) * (y.ndim - x.ndim) + x._shape), 1, dim)


@function(aliases="trapz", overloads="x dx")
def trapezoid(y: Tensor, x: Tensor | None = None, *, dx: float | None = None, dim: int = -1) -> Tensor:
    """The area under straight lines through `y`, sampled at `x` or every `dx`."""
    dim = wrap_dim(dim, y.ndim, scalar_ok=False) - y.ndim
    return _strips(y, x, dx, dim).sum(dim) / 2


@function(overloads="x dx")
def cumulative_trapezoid(y: Tensor, x: Tensor | None = None, *, dx: float | None = None, dim: int = -1) -> Tensor:
    """The running total of `trapezoid` along `dim`, with one value for each interval."""
    dim = wrap_dim(dim, y.ndim, scalar_ok=False) - y.ndim
    return _strips(y, x, dx, dim).cumsum(dim) / 2
