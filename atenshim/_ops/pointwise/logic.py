"""Logical and bitwise ops."""

from __future__ import annotations

import numpy as np

from atenshim._primitives.elementwise import TO_BOOL, binary, unary

logical_not = unary("logical_not", np.logical_not, TO_BOOL)
logical_and = binary("logical_and", np.logical_and, TO_BOOL)
logical_or = binary("logical_or", np.logical_or, TO_BOOL)
logical_xor = binary("logical_xor", np.logical_xor, TO_BOOL)

_BITWISE = "Tensor Scalar Scalar_Tensor Tensor_out Scalar_out"
_SHIFT = "Tensor Tensor_Scalar Scalar_Tensor Tensor_out Tensor_Scalar_out"

bitwise_not = unary("bitwise_not", np.invert, accepts="bi")
bitwise_and = binary("bitwise_and", np.bitwise_and, accepts="bi", overloads=_BITWISE)
bitwise_or = binary("bitwise_or", np.bitwise_or, accepts="bi", overloads=_BITWISE)
bitwise_xor = binary("bitwise_xor", np.bitwise_xor, accepts="bi", overloads=_BITWISE)
bitwise_left_shift = binary("bitwise_left_shift", np.left_shift, accepts="i", overloads=_SHIFT)
bitwise_right_shift = binary("bitwise_right_shift", np.right_shift, accepts="i", overloads=_SHIFT)
