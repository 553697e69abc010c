"""The calls that torch turns into other ops before a `__torch_dispatch__` sees them.

Each gets its op's arguments, and may return DECLINED to be offered under its own name.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from atenshim._core.arguments import wrap_dim
from atenshim._core.overriding import DECLINED
from atenshim._core.tensor import Tensor
from atenshim._core.types import Number, Operand
from atenshim._primitives.index_keys import BasicIndex, narrow_key
from atenshim.ops._aten import aten

# These read only a tensor's description, or only call other ops, so their own bodies serve.
SEEN_THROUGH = frozenset(
    """
    _assign as_tensor asarray atleast_1d atleast_2d atleast_3d broadcast_tensors broadcast_to chunk column_stack
    contiguous detach_ dstack expand_as flatten fliplr flipud get_device hstack is_complex is_floating_point is_nonzero
    is_pinned is_same_size is_signed movedim new_tensor numel positive ravel reshape_as result_type storage_offset
    tensor to type_as unflatten view_as vstack
    """.split()  # noqa: SIM905
)
_LAST = 2**63 - 1  # ATen's spelling of a slice's open end


def _basic_index(input: Tensor, key: BasicIndex) -> Tensor:
    result, dim = input, 0
    for item in key:
        if isinstance(item, int):
            result = aten.select.int(result, dim, item)
            continue
        if item is None:
            result = aten.unsqueeze.default(result, dim)
        elif item != slice(None):
            end = _LAST if item.stop == result.size(dim) else item.stop
            result = aten.slice.Tensor(result, dim, item.start, end, item.step or 1)
        dim += 1
    return aten.alias.default(input) if result is input else result


def _narrow(input: Tensor, dim: int, start: int, length: int) -> Any:
    span = narrow_key(input._shape, dim, start, length)[-1]
    assert isinstance(span, slice)
    return aten.slice.Tensor(input, wrap_dim(dim, input.ndim), span.start, span.stop)


def _matmul(input: Tensor, other: Tensor) -> Any:
    by_dims = {(1, 1): aten.dot, (2, 1): aten.mv, (2, 2): aten.mm}
    product = by_dims.get((input.ndim, other.ndim))
    return DECLINED if product is None else product(input, other)


def _sparse_mm(sparse: Tensor, dense: Tensor, reduce: str | None = None) -> Any:
    if reduce is not None:
        return aten._sparse_mm_reduce_impl(sparse, dense, reduce)[0]
    return aten._sparse_addmm(dense.new_zeros(sparse.size(0), dense.size(1)), sparse, dense, beta=0)


def _reshape(input: Tensor, *sizes: Any, shape: Any = None) -> Any:
    return input.contiguous().view(*sizes, size=shape)


def _tensor_first(op: Callable[..., Tensor]) -> Callable[..., Any]:
    def swap(input: Operand, other: Operand, *, alpha: Number = 1) -> Any:
        return (
            DECLINED if isinstance(input, Tensor) or not isinstance(other, Tensor) or alpha != 1 else op(other, input)
        )

    return swap


DECOMPOSITIONS: dict[str, Callable[..., Any]] = {
    "add": _tensor_first(aten.add),
    "mul": _tensor_first(aten.mul),
    "sub": _tensor_first(aten.rsub),
    "basic_index": _basic_index,
    "narrow": _narrow,
    "matmul": _matmul,
    "_sparse_mm": _sparse_mm,
    "reshape": _reshape,
    "argsort": lambda input, *args, **kwargs: aten.sort(input, *args, **kwargs)[1],
}
