"""The .npz files of SciPy and of pydata/sparse."""

from __future__ import annotations

from math import prod
from typing import IO, Any
from zipfile import is_zipfile

import numpy as np
import scipy.sparse

from atenshim._core.tensor import Tensor
from atenshim._interop.scipy_arrays import from_scipy
from atenshim.c10 import Layout
from atenshim.c10.limits import check_shape


def _pydata_entries(arrays: Any) -> Any:
    """A COO array, from pydata/sparse's COO or its GCXS, which is CSR of the array with its dims put in two groups."""
    shape, data = tuple(arrays["shape"].tolist()), arrays["data"]
    check_shape(shape)
    if "coords" in arrays or len(shape) == 1:
        coords = arrays["coords"] if "coords" in arrays else arrays["indices"].reshape(1, -1)
        if coords.size and coords.dtype.kind not in "iu":
            raise ValueError(f"its coordinates are {coords.dtype}, not integers")
        return scipy.sparse.coo_array((data, tuple(coords.astype(np.int64))), shape)
    row_dims = arrays["compressed_axes"].tolist()
    order = [*row_dims, *(dim for dim in range(len(shape)) if dim not in row_dims)]
    sizes = [shape[dim] for dim in order]
    flat_shape = prod(sizes[: len(row_dims)]), prod(sizes[len(row_dims) :])
    flat = from_scipy(scipy.sparse.csr_array((data, arrays["indices"], arrays["indptr"]), flat_shape))
    return flat.to_sparse_coo().reshape(sizes).permute(np.argsort(order).tolist()).to_scipy(copy=True)


def read(file: IO[bytes], dense: bool) -> Any:
    """A SciPy array. Where absent cells stand for another value than zero it is an ndarray, if `dense` allows."""
    if not is_zipfile(file):
        raise ValueError("it is not a whole zip archive, as an .npz file is")
    file.seek(0)
    with np.load(file, allow_pickle=False) as arrays:
        fill = arrays["fill_value"].item() if "fill_value" in arrays else 0
        if fill and not dense:
            raise ValueError(f"its absent cells are {fill}, and a sparse tensor's are 0; pass layout=torch.strided")
        if "coords" in arrays or "compressed_axes" in arrays:
            matrix = _pydata_entries(arrays)
        elif "format" in arrays:
            file.seek(0)
            matrix = scipy.sparse.load_npz(file)
        else:
            raise ValueError(f"it holds {arrays.files[:10]}, and not a sparse array of SciPy or pydata/sparse")
    if not fill:
        return matrix
    stored = from_scipy(matrix).to_sparse_coo()
    filled = np.full(matrix.shape, fill, matrix.dtype)
    filled[tuple(stored.indices().numpy())] = stored.values().numpy()
    return filled


def write(file: IO[bytes], tensor: Tensor) -> None:
    if tensor.layout is Layout.Strided:
        raise ValueError("an .npz file holds a sparse tensor; call to_sparse() first, or write an .mtx file")
    scipy.sparse.save_npz(file, tensor.to_scipy())
