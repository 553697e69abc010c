"""The table that ties ATen's dtypes and layouts to NumPy's and SciPy's. The code and the docs both read it."""

from typing import NamedTuple

import ml_dtypes
import numpy as np


class DTypeRow(NamedTuple):
    python_name: str
    numpy: type | None = None  # None where atenshim has no storage
    in_scipy: bool = False
    aliases: tuple[str, ...] = ()


class LayoutRow(NamedTuple):
    python_name: str
    container: str | None  # a dotted name, so that reading the table does not import SciPy
    transposed: bool = False  # the container holds the transpose


DTYPES: dict[str, DTypeRow] = {
    "Byte": DTypeRow("uint8", np.uint8, True),
    "Char": DTypeRow("int8", np.int8, True),
    "Short": DTypeRow("int16", np.int16, True, ("short",)),
    "Int": DTypeRow("int32", np.int32, True, ("int",)),
    "Long": DTypeRow("int64", np.int64, True, ("long",)),
    "Half": DTypeRow("float16", np.float16, False, ("half",)),
    "Float": DTypeRow("float32", np.float32, True, ("float",)),
    "Double": DTypeRow("float64", np.float64, True, ("double",)),
    "ComplexHalf": DTypeRow("complex32", aliases=("chalf",)),
    "ComplexFloat": DTypeRow("complex64", np.complex64, True, ("cfloat",)),
    "ComplexDouble": DTypeRow("complex128", np.complex128, True, ("cdouble",)),
    "Bool": DTypeRow("bool", np.bool_, True),
    "BFloat16": DTypeRow("bfloat16", ml_dtypes.bfloat16),
    "UInt16": DTypeRow("uint16", np.uint16, True),
    "UInt32": DTypeRow("uint32", np.uint32, True),
    "UInt64": DTypeRow("uint64", np.uint64, True),
}

LAYOUTS: dict[str, LayoutRow] = {
    "Strided": LayoutRow("strided", "numpy.ndarray"),
    "Sparse": LayoutRow("sparse_coo", "scipy.sparse.coo_array"),
    "SparseCsr": LayoutRow("sparse_csr", "scipy.sparse.csr_array"),
    "Mkldnn": LayoutRow("_mkldnn", None),
    "SparseCsc": LayoutRow("sparse_csc", "scipy.sparse.csc_array"),
    "SparseBsr": LayoutRow("sparse_bsr", "scipy.sparse.bsr_array"),
    "SparseBsc": LayoutRow("sparse_bsc", "scipy.sparse.bsr_array", transposed=True),
    "Jagged": LayoutRow("jagged", None),
}
