"""Exchanging tensors with other libraries, none of which is imported before it is needed."""

from atenshim._interop import (
    adoption,
    array_api,
    dlpack,
    loans,
    notebook,
    numpy_calls,
    scipy_arrays,
    torch_tensors,
)
