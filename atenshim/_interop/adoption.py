"""Taking other libraries' arrays as operands."""

from __future__ import annotations

from typing import Any

import numpy as np

from atenshim._core.entry import Form
from atenshim._core.tensor import Tensor
from atenshim._interop.dlpack import from_dlpack
from atenshim._interop.scipy_arrays import from_scipy, is_scipy_sparse
from atenshim._interop.torch_tensors import from_torch
from atenshim._ops.creation.construction import as_tensor

_NOT_ARRAYS = (Tensor, int, float, complex, np.generic, list, tuple, range, str, type(None))


def adopted(operand: Any) -> Any:
    """A SciPy, NumPy or array API array as a Tensor, on the same memory if it can be, and anything else as it is."""
    if isinstance(operand, _NOT_ARRAYS):
        return operand
    if isinstance(operand, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask as a tensor; call its filled() first")
    if isinstance(operand, np.ndarray):
        return as_tensor(operand)
    if is_scipy_sparse(operand):
        return from_scipy(operand)
    import array_api_compat as kinds

    if not kinds.is_array_api_obj(operand) or kinds.is_dask_array(operand):  # Dask's operators take tensors lazily
        return operand
    if kinds.is_pydata_sparse_array(operand):
        return from_scipy(operand.to_scipy_sparse())
    if type(operand).__module__.partition(".")[0] == "torch":
        return from_torch(operand)
    return from_dlpack(operand)


Form.adopt = staticmethod(adopted)
