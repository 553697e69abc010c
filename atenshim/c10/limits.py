"""The sizes past which a call is refused."""

from collections.abc import Sequence
from math import prod

MAX_DIMS = 64
MAX_ELEMENTS = 2**63 - 1
MAX_IMPLICIT_DENSE = 2**31
MAX_PIECES = 2**28  # each is a Python object of some hundreds of bytes

ON_VALUES = "call to_dense() first, or work on values() for the stored entries alone"


def check_shape(shape: Sequence[int]) -> None:
    if len(shape) > MAX_DIMS:
        raise RuntimeError(f"a tensor has at most {MAX_DIMS} dims, but {len(shape)} were asked for")
    count = 1
    for size in shape:
        if size < 0:
            raise RuntimeError(f"a size cannot be negative, but {list(shape)} was asked for")
        count *= size or 1
    if count > MAX_ELEMENTS:
        raise RuntimeError(f"numel: integer multiplication overflow with sizes={list(shape)}")


def check_implicit_dense(shape: Sequence[int], what: str, way_out: str = ON_VALUES) -> None:
    """Refuse a dense result of sparse operands that nobody asked for by name."""
    if prod(shape) > MAX_IMPLICIT_DENSE:
        raise RuntimeError(
            f"{what} would be dense, of size {tuple(shape)} with {prod(shape)} elements, past the limit of 2**31 "
            f"for densifying implicitly; {way_out}"
        )


def check_pieces(op_name: str, count: int) -> None:
    if count > MAX_PIECES:
        raise RuntimeError(f"{op_name}() would return {count} tensors, past the limit of 2**28; index those you need")
