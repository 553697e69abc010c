"""torch's type promotion, which differs from NumPy's: int64 + float32 is float32."""

from collections.abc import Iterable
from enum import IntEnum
from functools import cache

import numpy as np

from atenshim.c10.defaults import get_default_dtype
from atenshim.c10.scalar_type import FROM_NUMPY, ScalarType

_WIDE_UNSIGNED = (ScalarType.UInt16, ScalarType.UInt32, ScalarType.UInt64)


class Rank(IntEnum):
    """An operand of lower rank changes the result only if it is of a higher category."""

    NUMBER = 0
    ZERO_DIM = 1
    DIMENSIONED = 2


@cache
def promote_types(type1: ScalarType, type2: ScalarType) -> ScalarType:
    """The dtype in which tensors of these two dtypes are combined."""
    if type1 is type2:
        return type1
    low, high = sorted((type1, type2), key=lambda dtype: dtype.category)
    if not high.is_floating_point and (low in _WIDE_UNSIGNED or high in _WIDE_UNSIGNED):
        raise RuntimeError(
            f"{type1} and {type2} have no common dtype: unsigned types past 8 bits promote only to floating ones"
        )
    if low.category < high.category and not low.is_floating_point:
        return high
    return FROM_NUMPY[np.promote_types(low.opmath.numpy, high.opmath.numpy)]


def can_cast(from_: ScalarType, to: ScalarType) -> bool:
    """Whether a result of dtype `from_` may be written to `to`: never complex to real, float to int or int to bool."""
    return from_.category <= to.category


def number_type(number: object) -> ScalarType:
    """The dtype that a Python or NumPy number stands for."""
    if type(number) is int:
        return ScalarType.Long
    if isinstance(number, (float, np.floating)):
        return get_default_dtype()
    if isinstance(number, (bool, np.bool_)):
        return ScalarType.Bool
    if isinstance(number, (int, np.integer)):
        return ScalarType.Long
    if isinstance(number, (complex, np.complexfloating)):
        return get_default_dtype().opmath.to_complex()
    raise TypeError(f"expected a Tensor or a number, but got {type(number).__name__}")


def promote_operands(operands: Iterable[tuple[Rank, ScalarType]]) -> ScalarType:
    by_rank: dict[Rank, ScalarType] = {}
    for rank, dtype in operands:
        by_rank[rank] = promote_types(by_rank.get(rank, dtype), dtype)
    result, *stronger = (by_rank[rank] for rank in sorted(by_rank))
    for dtype in stronger:
        if result.is_complex and dtype.is_floating_point:
            result = dtype.opmath.to_complex()
        elif dtype is ScalarType.Bool:
            result = promote_types(dtype, result)
        elif dtype.category >= result.category:
            result = dtype
    return result
