"""The array API standard's namespace for dense tensors. Its functions are our ops, so they carry gradients."""

from math import e, inf, nan, pi  # noqa: F401

from atenshim.array_api import fft, linalg  # noqa: F401
from atenshim.array_api._creation import *  # noqa: F403
from atenshim.array_api._dtypes import *  # noqa: F403
from atenshim.array_api._dtypes import Info as __array_namespace_info__  # noqa: F401
from atenshim.array_api._elementwise import ELEMENTWISE as _ELEMENTWISE
from atenshim.array_api._manipulation import *  # noqa: F403
from atenshim.array_api._statistics import *  # noqa: F403
from atenshim.array_api.linalg import matmul, matrix_transpose, tensordot, vecdot  # noqa: F401

__array_api_version__ = "2024.12"

newaxis = None
globals().update(_ELEMENTWISE | DTYPES)  # noqa: F405
