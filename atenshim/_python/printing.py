"""`repr` of a tensor of any layout."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from atenshim._core.registry import attach
from atenshim._core.tensor import Tensor
from atenshim._primitives.meta import Meta, components
from atenshim._python.print_arrays import array_text
from atenshim._python.print_options import options
from atenshim._python.subclasses import Wrapped
from atenshim.c10 import Layout, ScalarType, get_default_dtype

_BY_ROW, _BY_COLUMN = ("crow_indices", "col_indices", "values"), ("ccol_indices", "row_indices", "values")
_COMPONENT_NAMES = {
    Layout.Sparse: ("indices", "values"),
    Layout.SparseCsr: _BY_ROW,
    Layout.SparseBsr: _BY_ROW,
    Layout.SparseCsc: _BY_COLUMN,
    Layout.SparseBsc: _BY_COLUMN,
}


def contents_text(tensor: Tensor, indent: int) -> str:
    """The numbers alone, with every line but the first indented."""
    return "..." if isinstance(tensor._placeholder, Meta | Wrapped) else array_text(tensor._array, indent)


def _component(name: str, part: Tensor, indent: int) -> str:
    opening = f"{name}=tensor("
    size = f", size={part._shape}" if part.is_meta or not part.numel() else ""
    return f"{opening}{contents_text(part, indent + len(opening))}{size})"


def _is_implied(dtype: ScalarType) -> bool:
    """Whether the way that the numbers are written tells their dtype."""
    default = get_default_dtype()
    return dtype in (default, default.opmath.to_complex(), ScalarType.Long, ScalarType.Bool)


def _keywords(tensor: Tensor) -> Iterator[str]:
    dtype, shape, layout = tensor.dtype, tensor._shape, tensor.layout
    if tensor.is_meta:
        yield "device='meta'"
    if layout is not Layout.Strided:
        yield f"size={shape}"
        if not tensor.is_meta:
            yield f"nnz={tensor._nnz()}"
    elif tensor.is_meta or (len(shape) > 1 if 0 in shape else not options.edgeitems):
        yield f"size={shape}"
    shows_numbers = layout is not Layout.Strided or not (tensor.is_meta or 0 in shape)
    if not (_is_implied(dtype) if shows_numbers else dtype is get_default_dtype()):
        yield f"dtype={dtype}"
    if layout is not Layout.Strided:
        yield f"layout={layout}"
    if (node := tensor.grad_fn) is not None:
        yield f"grad_fn=<{node.name().rpartition('::')[2]}>"
    elif tensor.requires_grad:
        yield "requires_grad=True"


def with_keywords(text: str, keywords: Iterable[str], indent: int, force_newline: bool) -> str:
    """`text`, the keywords on as few lines as they fit, and the closing parenthesis."""
    # torch breaks the first line two columns early.
    used = options.linewidth if force_newline else len(text.rpartition("\n")[2]) + 2
    for keyword in keywords:
        fits = used + len(keyword) + 2 <= options.linewidth
        text += (", " if fits else ",\n" + " " * indent) + keyword
        used = len(keyword) + (used + 2 if fits else indent)
    return text + ")"


def tensor_text(tensor: Tensor, *, tensor_contents: str | None = None) -> str:
    """The `repr` of a tensor, with `tensor_contents` in place of its numbers if that is given."""
    kind = type(tensor).__name__
    opening = "tensor(" if kind in ("Tensor", "Parameter") else f"{kind}("
    indent = len(opening)
    if tensor_contents is None and tensor.layout is Layout.Strided:
        tensor_contents = contents_text(tensor, indent)
    elif tensor_contents is None:
        parts = zip(_COMPONENT_NAMES[tensor.layout], components(tensor), strict=True)
        tensor_contents = (",\n" + " " * indent).join(_component(name, part, indent) for name, part in parts)
    return with_keywords(opening + tensor_contents, _keywords(tensor), indent, force_newline=tensor.is_sparse)


@attach
def __repr__(self: Tensor, *, tensor_contents: str | None = None) -> str:
    return tensor_text(self, tensor_contents=tensor_contents)
