"""The argument checks that ops share. The entry has checked each argument's type already."""

from __future__ import annotations

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.parameters import accepted_by, refusal
from atenshim._core.tensor import Tensor
from atenshim.c10 import ScalarType


def require_tensor(op_name: str, argument: str, value: object) -> None:
    """For a function that is not an op, and so has no entry to check it."""
    if not isinstance(value, Tensor):
        raise refusal(op_name, argument, accepted_by("Tensor"), value)


def check_category(name: str, dtype: ScalarType, accepts: str) -> None:
    """`accepts` holds the initials of the allowed categories: bool, integer, floating and complex."""
    if "bifc"[dtype.category] not in accepts:
        raise NotImplementedError(f"\"{name}\" not implemented for '{dtype.name}'")


def require_dtype(op_name: str, input: Tensor, source: Tensor) -> None:
    if source.dtype is not input.dtype:
        raise RuntimeError(
            f"{op_name}(): the source and destination dtypes must match, but got {input.dtype} for the destination "
            f"and {source.dtype} for the source"
        )


def check_product(input: Tensor, other: Tensor) -> None:
    left, right = input._shape, other._shape
    if not left or not right:
        raise RuntimeError(f"a matrix product takes no 0-dim operand, and these have {len(left)} and {len(right)} dims")
    if left[-1] != right[-2 if len(right) > 1 else 0]:
        shapes = " and ".join("x".join(map(str, shape)) for shape in (left, right))
        raise RuntimeError(f"matrices of sizes {shapes} cannot be multiplied")
    if len(left) > 2 and len(right) > 2:
        broadcast_shapes(left[:-2], right[:-2])
    if input.dtype is not other.dtype:
        raise RuntimeError(f"a product's operands need one dtype, and these are {input.dtype} and {other.dtype}")


def require_dims(name: str, **expected: tuple[Tensor, int]) -> None:
    for argument, (tensor, ndim) in expected.items():
        if tensor.ndim != ndim:
            raise RuntimeError(f"{name}(): {argument} must be {ndim}-D, but has size {list(tensor.shape)}")
