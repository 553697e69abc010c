"""`sparse.FloatTensor(indices, values, size)` and its family, which make COO tensors."""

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

_TYPES = tensor_types("atenshim.sparse", Layout.Sparse)
ByteTensor, CharTensor, ShortTensor, IntTensor, LongTensor = _TYPES[:5]
HalfTensor, FloatTensor, DoubleTensor, BoolTensor, BFloat16Tensor = _TYPES[5:]
