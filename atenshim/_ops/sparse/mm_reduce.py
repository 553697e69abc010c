"""sparse @ strided with a row's terms averaged, or their largest or smallest kept."""

from __future__ import annotations

from math import prod

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.derivative import is_recorded, primitive
from atenshim._core.engine import run_backward
from atenshim._core.grad_mode import call_recording
from atenshim._core.registry import function
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels import products as kernels
from atenshim._kernels.arrays import Array
from atenshim._pattern.pattern import Pattern
from atenshim._primitives.checks import check_product
from atenshim._primitives.entries import storage_of
from atenshim._primitives.products import matrix_entries, spmm, stacked_rows
from atenshim._primitives.rows import add_rows, take_rows
from atenshim.c10 import Layout

_LARGEST = {"amax": True, "max": True, "amin": False, "min": False}


def _winning_terms(pattern: Pattern, winners: Tensor) -> tuple[Array, Array, Array]:
    """For each result cell of a row with entries: its flat position, its entry, and its flat cell of x."""
    matrix, width, chosen = pattern.matrix(), winners._shape[1], winners._array.reshape(-1)
    cells = (chosen < pattern.count).nonzero()[0]
    at = chosen[cells]
    return (
        cells,
        at if matrix.order is None else matrix.order[at],
        matrix.columns[at].astype(np.int64) * width + cells % max(width, 1),
    )


def _values_gradient(g: Tensor, pattern: Pattern, x: Tensor, out: tuple[Tensor, Tensor]) -> Tensor:
    if pattern.has_duplicates:
        raise RuntimeError(
            "mm() by amax or amin has no gradient for a CSR matrix that repeats a column within a row, since a sparse "
            "gradient has one value for each cell. Coalesce the matrix, or detach it."
        )
    cells, entry, source = _winning_terms(pattern, out[1])
    return add_rows(take_rows(g.reshape(-1), cells) * take_rows(x.reshape(-1), source), entry, pattern.count)


def _x_gradient(
    g: Tensor, pattern: Pattern, values: Tensor, x_shape: tuple[int, ...], out: tuple[Tensor, Tensor]
) -> Tensor:
    cells, entry, source = _winning_terms(pattern, out[1])
    return add_rows(take_rows(g.reshape(-1), cells) * take_rows(values, entry), source, prod(x_shape)).reshape(x_shape)


@primitive(values=_values_gradient, x=_x_gradient)
def _spmm_extreme(
    pattern: Pattern, values: Tensor, x: Tensor, largest: bool, with_winners: bool
) -> tuple[Array, Array]:
    matrix = pattern.matrix()
    return kernels.spmm_extreme(matrix, matrix.arrange(values._array), x._array, largest, with_winners)


def reduced_product(sparse: Tensor, dense: Tensor, reduce: str) -> tuple[Tensor, Tensor | None]:
    """The result, and for an extreme that is being recorded, the entry that won each cell."""
    if reduce not in ("sum", "mean", *_LARGEST):
        raise RuntimeError(f"sparse.mm() reduces by amax, amin, mean or sum, and not by {reduce!r}")
    check_product(sparse, dense)
    if storage_of(sparse).dtype.category != 2 or min(sparse.ndim, dense.ndim) < 2:
        raise RuntimeError(
            f"mm(reduce={reduce!r}) needs floating-point matrices, "
            f"but got {sparse.dtype} {list(sparse.shape)} and {list(dense.shape)}"
        )
    batch = broadcast_shapes(sparse._shape[:-2], dense._shape[:-2])
    stored, x = matrix_entries(sparse, batch), stacked_rows(dense, batch)
    # To torch each entry of a CSR matrix is a term, repeated or not, and PyG passes parallel edges that way.
    pattern, values = stored if sparse.layout is Layout.SparseCsr and sparse.ndim == 2 else stored.distinct()
    shape, winners = (*batch, sparse._shape[-2], dense._shape[-1]), None
    if reduce in _LARGEST:
        recorded = is_recorded((values, x))
        result, chosen = _spmm_extreme(pattern, values, x, _LARGEST[reduce], recorded)
        if recorded:  # the node saves both outputs, where torch lets the result be written to
            result, winners = result.clone(), chosen.to(pattern.index_dtype)
    else:
        result = spmm(pattern, False, values, x)
        if reduce == "mean":
            result = (
                result / wrap(np.maximum(pattern.matrix().lengths, 1)[:, None].astype(result.dtype.opmath.numpy))
            ).to(result.dtype)
    return result.reshape(shape) if batch else result, winners


@function
def _sparse_mm_reduce_impl(input: Tensor, other: Tensor, reduce: str) -> tuple[Tensor, Tensor]:
    """`sparse.mm(input, other, reduce)`, and the entries that won a maximum or a minimum."""
    result, winners = reduced_product(input, other, reduce)
    return result, wrap(np.empty(0, storage_of(input).pattern.index_dtype.numpy)) if winners is None else winners


@function
def _sparse_mm_reduce_impl_backward(
    input: Tensor, grad_out: Tensor, weight: Tensor, reduce: str, arg_out: Tensor, output_mask: list[bool]
) -> tuple[Tensor | None, Tensor | None]:
    """The gradients of `input` and `weight`. The winners are found again, and `arg_out` must agree with them."""
    if len(output_mask) != 2:
        raise RuntimeError(f"output_mask must hold two bools, for input and weight, but is {output_mask}")
    operands = [input.detach().requires_grad_(), weight.detach().requires_grad_()]
    result, winners = call_recording(True, reduced_product, operands[0], operands[1], reduce)
    if grad_out.shape != result.shape or (winners is not None and not winners.equal(arg_out)):
        raise RuntimeError("grad_out and arg_out must belong to the product of input and weight")
    grads = run_backward([result], [grad_out], operands, accumulate=False)
    return grads[0] if output_mask[0] else None, grads[1] if output_mask[1] else None
