"""Logical and bitwise ops."""

from __future__ import annotations

import numpy as np

from atenshim._primitives.elementwise import TO_BOOL, binary, unary

logical_not = unary("logical_not", np.logical_not, TO_BOOL, doc="True where the element is zero.")
logical_and = binary("logical_and", np.logical_and, TO_BOOL, doc="True where both are nonzero.")
logical_or = binary("logical_or", np.logical_or, TO_BOOL, doc="True where either is nonzero.")
logical_xor = binary("logical_xor", np.logical_xor, TO_BOOL, doc="True where exactly one is nonzero.")

_BITWISE = "Tensor Scalar Scalar_Tensor Tensor_out Scalar_out"
_SHIFT = "Tensor Tensor_Scalar Scalar_Tensor Tensor_out Tensor_Scalar_out"

bitwise_not = unary("bitwise_not", np.invert, doc="`~input`: every bit flipped.", accepts="bi")
bitwise_and = binary(
    "bitwise_and", np.bitwise_and, doc="`input & other`, for integers and bools.", accepts="bi", overloads=_BITWISE
)
bitwise_or = binary(
    "bitwise_or", np.bitwise_or, doc="`input | other`, for integers and bools.", accepts="bi", overloads=_BITWISE
)
bitwise_xor = binary(
    "bitwise_xor", np.bitwise_xor, doc="`input ^ other`, for integers and bools.", accepts="bi", overloads=_BITWISE
)
bitwise_left_shift = binary(
    "bitwise_left_shift", np.left_shift, doc="`input << other`, for integers.", accepts="i", overloads=_SHIFT
)
bitwise_right_shift = binary(
    "bitwise_right_shift", np.right_shift, doc="`input >> other`, which keeps the sign.", accepts="i", overloads=_SHIFT
)
