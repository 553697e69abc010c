"""`sparse.FloatTensor(indices, values, size)` and its family, which make COO tensors."""

from typing import TYPE_CHECKING

from atenshim._core.tensor import Tensor
from atenshim._python.legacy import tensor_types
from atenshim.c10 import Layout

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "ShortTensor",
    "Tensor",
]

if TYPE_CHECKING:  # programs use these as annotations
    ByteTensor = Tensor
    CharTensor = Tensor
    ShortTensor = Tensor
    IntTensor = Tensor
    LongTensor = Tensor
    HalfTensor = Tensor
    FloatTensor = Tensor
    DoubleTensor = Tensor
    BoolTensor = Tensor
    BFloat16Tensor = Tensor
else:
    _TYPES = tensor_types("atenshim.sparse", Layout.Sparse)
    ByteTensor, CharTensor, ShortTensor, IntTensor, LongTensor = _TYPES[:5]
    HalfTensor, FloatTensor, DoubleTensor, BoolTensor, BFloat16Tensor = _TYPES[5:]
