"""Products other than matmul."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from atenshim._core.arguments import broadcast_shapes, wrap_dim
from atenshim._core.registry import aten, function, op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Number
from atenshim._ops.linalg.contraction import Term, contract
from atenshim._ops.linalg.matmul import add_product, dot
from atenshim._ops.linalg.matrices import require_same_dtype
from atenshim._ops.pointwise.arithmetic import check_alpha
from atenshim._primitives.checks import require_dims
from atenshim._primitives.elementwise import result_dtype


def _paired_dims(dims: int | Sequence[Sequence[int] | int], a: Tensor, b: Tensor) -> list[list[int]]:
    if isinstance(dims, int):
        if not 0 <= dims <= min(a.ndim, b.ndim):
            raise RuntimeError(f"tensordot expects dims in [0, {min(a.ndim, b.ndim)}], but got dims={dims}")
        dims = range(-dims, 0), range(dims)
    if len(dims) != 2:
        raise RuntimeError(f"tensordot expects dims to be an int or two lists of dims, but got {dims}")
    paired = [
        [wrap_dim(dim, tensor.ndim, scalar_ok=False) for dim in ([side] if isinstance(side, int) else side)]
        for side, tensor in zip(dims, (a, b), strict=True)
    ]
    if len({*map(len, paired), *map(len, map(set, paired))}) > 1:
        raise RuntimeError(f"tensordot expects two equally long lists of distinct dims, but got {dims}")
    return paired


@function
def tensordot(a: Tensor, b: Tensor, dims: int | Sequence[Sequence[int] | int] | Tensor = 2) -> Tensor:
    """Sum products over the last `dims` dims of `a` and the first of `b`, or over two lists of dims."""
    require_same_dtype("tensordot", a, b)
    if isinstance(dims, Tensor):
        dims = int(dims) if dims.numel() == 1 else dims.tolist()
    summed, partners = _paired_dims(dims, a, b)
    left, right = list(range(a.ndim)), list(range(a.ndim, a.ndim + b.ndim))
    for dim, partner in zip(summed, partners, strict=True):
        if 1 not in (sizes := (a._shape[dim], b._shape[partner])) and sizes[0] != sizes[1]:
            raise RuntimeError(
                f"dim {dim}, of size {sizes[0]}, cannot be contracted with dim {partner}, of size {sizes[1]}"
            )
        right[partner] = dim
    return contract([Term(a, left), Term(b, right)], [label for label in left + right if label not in summed])


@op
def inner(input: Tensor, other: Tensor) -> Tensor:
    """Sum products over the last dim of both, for every pair of their other positions."""
    if not input.ndim or not other.ndim:
        return input * other
    if input._shape[-1] != other._shape[-1]:
        raise RuntimeError(f"inner(): the last dimensions must match, but got {input.shape} and {other.shape}")
    return tensordot(input, other, (-1, -1))


@op(aliases="ger")
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """The matrix whose cell (i, j) is `input[i] * vec2[j]`."""
    require_dims("outer", input=(input, 1), vec2=(vec2, 1))
    return input.unsqueeze(1) * vec2.unsqueeze(0)


@op
def vdot(input: Tensor, other: Tensor) -> Tensor:
    """`dot` with the first vector conjugated."""
    return dot(input.conj(), other)


@aten
def linalg_vecdot(x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
    """`(x.conj() * y).sum(dim)`."""
    require_same_dtype("linalg.vecdot", x, y)
    if not x.dtype.is_inexact:
        raise RuntimeError(f"linalg.vecdot: expected floating point or complex tensors, but got {x.dtype}")
    return (x.conj() * y).sum(dim)


@op(inplace=True)
def addr(input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * outer(vec1, vec2)`."""
    dtype = result_dtype(input, product := outer(vec1, vec2))
    for factor in (beta, alpha):
        check_alpha(input, product, factor)
    return add_product(input.to(dtype), product.to(dtype), beta, alpha).to(dtype)


@op(inplace=True)
def addbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2).sum(0)`."""
    require_dims("addbmm", batch1=(batch1, 3), batch2=(batch2, 3))
    if batch1._shape[::2] != batch2._shape[:2]:
        raise RuntimeError(f"addbmm(): sizes {list(batch1.shape)} and {list(batch2.shape)} cannot be multiplied")
    return add_product(input, tensordot(batch1, batch2, ([0, 2], [0, 1])), beta, alpha)


@aten
def linalg_cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    """The cross products of the 3-vectors that lie along `dim`."""
    require_same_dtype("linalg.cross", input, other)
    if input.ndim != other.ndim or input.size(dim) != 3 or other.size(dim) != 3:
        raise RuntimeError(
            f"linalg.cross: the inputs must have equally many dims and length 3 in dim {dim}, "
            f"but have sizes {list(input.shape)} and {list(other.shape)}"
        )
    broadcast_shapes(input._shape, other._shape)
    return (input * other.roll(-1, dim) - input.roll(-1, dim) * other).roll(-1, dim)


@op
def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    """The cross products of the 3-vectors along `dim`, which defaults to the first dim of size 3."""
    if dim is None and 3 not in input._shape:
        raise RuntimeError(f"cross() needs a dim of length 3, and a tensor of size {list(input.shape)} has none")
    return linalg_cross(input, other, dim=input._shape.index(3) if dim is None else dim)


def _cheapest_splits(sizes: Sequence[int]) -> dict[tuple[int, int], int]:
    """Where to cut each run of matrices for the fewest multiplications. Matrix k is sizes[k] x sizes[k + 1]."""
    count = len(sizes) - 1
    costs, splits = {(start, start + 1): 0 for start in range(count)}, {}
    for length in range(2, count + 1):
        for start in range(count - length + 1):
            stop = start + length
            costs[start, stop], splits[start, stop] = min(
                (costs[start, cut] + costs[cut, stop] + sizes[start] * sizes[cut] * sizes[stop], cut)
                for cut in range(start + 1, stop)
            )
    return splits


@aten
def linalg_multi_dot(tensors: Sequence[Tensor]) -> Tensor:
    """The product of a chain of matrices. The first and the last may be vectors."""
    if len(tensors) < 2:
        raise RuntimeError(f"multi_dot() multiplies two or more tensors, not {len(tensors)}")
    first, *middle, last = tensors
    chain = [first.unsqueeze(0) if first.ndim == 1 else first, *middle, last.unsqueeze(1) if last.ndim == 1 else last]
    if any(matrix.ndim != 2 for matrix in chain) or any(a.size(1) != b.size(0) for a, b in pairwise(chain)):
        raise RuntimeError(f"multi_dot(): sizes {[list(tensor.shape) for tensor in tensors]} cannot be multiplied")
    splits = _cheapest_splits([*map(len, chain), chain[-1].size(1)])
    return _chained(chain, splits, 0, len(chain)).reshape(first._shape[:-1] + last._shape[1:])


def _chained(chain: Sequence[Tensor], splits: dict[tuple[int, int], int], start: int, stop: int) -> Tensor:
    if stop - start == 1:
        return chain[start]
    cut = splits[start, stop]
    return _chained(chain, splits, start, cut) @ _chained(chain, splits, cut, stop)


@function
def chain_matmul(*matrices: Tensor) -> Tensor:
    """The older spelling of `linalg.multi_dot`, with the matrices as separate arguments."""
    require_dims("chain_matmul", **{f"matrix {position}": (matrix, 2) for position, matrix in enumerate(matrices)})
    return matrices[0].clone() if len(matrices) == 1 else linalg_multi_dot(matrices)
