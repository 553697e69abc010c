"""Cutting a tensor into views along a dim."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

from atenshim._core.arguments import int_tuple, wrap_dim
from atenshim._core.derivative import is_recorded, record
from atenshim._core.graph import Gradients, node_name
from atenshim._core.registry import op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim._ops.shape.joining import cat, stack
from atenshim.c10 import ScalarType
from atenshim.c10.limits import check_pieces

Pieces = tuple[Tensor, ...]


def _with_one_node(op_name: str, input: Tensor, pieces: Pieces, join: Callable[..., Tensor], dim: int) -> Pieces:
    """Join the pieces' gradients once, where each piece's own node would fill a tensor of the input's size."""
    if input._sparse is None and is_recorded((input,)):
        shapes = [piece._shape for piece in pieces]

        def backward(grads: Gradients, _wanted: Sequence[bool]) -> Gradients:
            zero = next(g for g in grads if g is not None).new_zeros(())
            return [join([zero.expand(shape) if g is None else g for g, shape in zip(grads, shapes, strict=True)], dim)]

        record(node_name(op_name), [input], pieces, backward).holds_tensors = False
    return pieces


def _cut(op_name: str, input: Tensor, lengths: Sequence[int], dim: int) -> Pieces:
    starts = accumulate(lengths, initial=0)
    pieces = tuple([input.narrow(dim, start, length) for start, length in zip(starts, lengths, strict=False)])
    return _with_one_node(op_name, input, pieces, cat, dim)


def _length(op_name: str, input: Tensor, dim: int) -> int:
    if not input.ndim:
        raise RuntimeError(f"{op_name}() cannot cut a 0-dim tensor")
    return input.size(dim)


def _only(op_name: str, *spellings: Any) -> Any:
    """The one given value of an argument that has several names."""
    if len(given := [value for value in spellings if value is not None]) != 1:
        raise TypeError(f"{op_name}() takes exactly one argument that says where to split, but got {len(given)}")
    return given[0]


@op(overloads="int")
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """A tuple with a view of each slice along `dim`, which they lack."""
    check_pieces("unbind", input.size(dim))
    pieces = tuple([input.select(dim, position) for position in range(input.size(dim))])
    return _with_one_node("unbind", input, pieces, stack, dim)


@op
def split_with_sizes(input: Tensor, split_sizes: Shape, dim: int = 0) -> tuple[Tensor, ...]:
    """Cut along `dim` into views of the listed lengths."""
    size, lengths = _length("split", input, dim), int_tuple((), split_sizes)
    if sum(lengths) != size or min(lengths, default=0) < 0:
        raise RuntimeError(
            f"split_with_sizes expects non-negative split_sizes that sum exactly to {size} (input tensor's size at "
            f"dimension {dim}), but got split_sizes={list(lengths)}"
        )
    return _cut("split_with_sizes", input, lengths, dim)


@op(aliases="unsafe_split", overloads="Tensor sizes")
def split(
    tensor: Tensor,
    split_size_or_sections: int | Shape | None = None,
    dim: int = 0,
    *,
    split_size: int | Shape | None = None,
) -> tuple[Tensor, ...]:
    """Cut along `dim` into views of one length, of which the last may fall short, or of the listed lengths.

    The function calls its second argument `split_size_or_sections`, and the method `split_size`.
    """
    input, sections = tensor, _only("split", split_size_or_sections, split_size)
    if isinstance(sections, Sequence):
        return split_with_sizes(input, sections, dim)
    size, step = _length("split", input, dim), operator.index(sections)
    if step < 0 or (size and not step):
        raise RuntimeError(f"split expects a positive split_size for a dimension of size {size}, but got {step}")
    check_pieces("split", -(-size // (step or 1)))
    return _cut("split", input, [min(step, size - start) for start in range(0, size, step or 1)] or [0], dim)


@op(aliases="unsafe_chunk")
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """Cut along `dim` into at most `chunks` views of one length, of which the last may fall short."""
    size = _length("chunk", input, dim)
    if operator.index(chunks) <= 0:
        raise RuntimeError(f"chunk() cannot make {chunks} chunks")
    check_pieces("chunk", min(chunks, size or chunks))
    return split(input, -(-size // chunks) if size else [0] * chunks, dim)


@op(overloads="sections indices tensor_indices_or_sections")
def tensor_split(
    input: Tensor,
    tensor_indices_or_sections: int | Shape | Tensor | None = None,
    dim: int = 0,
    *,
    indices: Shape | None = None,
    sections: int | None = None,
) -> tuple[Tensor, ...]:
    """Cut along `dim` at the listed positions, or into exactly that many views of nearly equal length."""
    size = _length("tensor_split", input, dim)
    cuts: int | Shape | Tensor = _only("tensor_split", tensor_indices_or_sections, indices, sections)
    if isinstance(cuts, Tensor):
        if cuts.dtype is not ScalarType.Long or cuts.ndim > 1:
            raise RuntimeError(
                f"tensor_split expected a long tensor of at most one dim, but got {cuts.dtype} {list(cuts.shape)}"
            )
        return tensor_split(input, cuts.tolist(), dim)
    if not isinstance(cuts, Sequence):
        if operator.index(cuts) <= 0:
            raise RuntimeError(f"tensor_split() cannot make {cuts} sections")
        check_pieces("tensor_split", cuts)
        shortest, longer = divmod(size, cuts)
        return _cut("slice", input, [shortest + 1] * longer + [shortest] * (cuts - longer), dim)
    spans = [range(size)[start:stop] for start, stop in pairwise((0, *int_tuple((), cuts), size))]
    if sum(map(len, spans)) == size:
        return _cut("slice", input, [len(span) for span in spans], dim)
    return tuple(input.narrow(dim, span.start, len(span)) for span in spans)  # unsorted cuts overlap


def _split_evenly(op_name: str, input: Tensor, cuts: int | Shape, dim: int) -> Pieces:
    if input.ndim <= dim or (op_name == "vsplit" and input.ndim < 2):
        raise RuntimeError(f"torch.{op_name} requires a tensor with more dimensions than {input.ndim}")
    size = input._shape[wrap_dim(dim, input.ndim)]
    if not isinstance(cuts, Sequence) and (not cuts or size % cuts):
        raise RuntimeError(f"torch.{op_name}: the size {size} of dimension {dim} is not divisible by {cuts}")
    return tensor_split(input, cuts, dim)


@op(overloads="int array")
def hsplit(input: Tensor, indices_or_sections: int | Shape) -> tuple[Tensor, ...]:
    """`tensor_split` along dim 1, or along a vector. A number of parts must divide the length."""
    return _split_evenly("hsplit", input, indices_or_sections, int(input.ndim > 1))


@op(overloads="int array")
def vsplit(input: Tensor, indices_or_sections: int | Shape) -> tuple[Tensor, ...]:
    """`tensor_split` along dim 0. A number of parts must divide the length."""
    return _split_evenly("vsplit", input, indices_or_sections, 0)


@op(overloads="int array")
def dsplit(input: Tensor, indices_or_sections: int | Shape) -> tuple[Tensor, ...]:
    """`tensor_split` along dim 2. A number of parts must divide the length."""
    return _split_evenly("dsplit", input, indices_or_sections, 2)
