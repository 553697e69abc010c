"""The table that ties ATen's dtypes and layouts to NumPy's and SciPy's. The code and the docs both read it."""

from typing import NamedTuple


class DTypeRow(NamedTuple):
    python_name: str
    numpy: str | None = None  # a dotted name, since ml_dtypes is slow to import; None where there is no storage
    in_scipy: bool = False
    aliases: tuple[str, ...] = ()


class LayoutRow(NamedTuple):
    python_name: str
    container: str | None  # a dotted name, so that reading the table does not import SciPy
    transposed: bool = False  # the container holds the transpose


DTYPES: dict[str, DTypeRow] = {
    "Byte": DTypeRow("uint8", "numpy.uint8", True),
    "Char": DTypeRow("int8", "numpy.int8", True),
    "Short": DTypeRow("int16", "numpy.int16", True, ("short",)),
    "Int": DTypeRow("int32", "numpy.int32", True, ("int",)),
    "Long": DTypeRow("int64", "numpy.int64", True, ("long",)),
    "Half": DTypeRow("float16", "numpy.float16", False, ("half",)),
    "Float": DTypeRow("float32", "numpy.float32", True, ("float",)),
    "Double": DTypeRow("float64", "numpy.float64", True, ("double",)),
    "ComplexHalf": DTypeRow("complex32", aliases=("chalf",)),
    "ComplexFloat": DTypeRow("complex64", "numpy.complex64", True, ("cfloat",)),
    "ComplexDouble": DTypeRow("complex128", "numpy.complex128", True, ("cdouble",)),
    "Bool": DTypeRow("bool", "numpy.bool", True),
    "BFloat16": DTypeRow("bfloat16", "ml_dtypes.bfloat16"),
    "UInt16": DTypeRow("uint16", "numpy.uint16", True),
    "UInt32": DTypeRow("uint32", "numpy.uint32", True),
    "UInt64": DTypeRow("uint64", "numpy.uint64", True),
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
