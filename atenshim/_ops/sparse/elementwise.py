"""Any elementwise op on sparse operands: applied to the values where absent cells stay zero, and otherwise dense."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.derivative import is_recorded
from atenshim._core.grad_mode import call_recording
from atenshim._core.registry import OPS, PICKS, Op, sparse_kernel
from atenshim._core.tensor import Tensor, wrap
from atenshim._ops.pointwise.arithmetic import IntegerDivisionError
from atenshim._primitives.broadcasting import on_union, padded_to
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.entries import Entries, assemble_like, entries, is_sparse, values_at
from atenshim.c10.limits import check_implicit_dense


def result_shape(operands: Sequence[object]) -> tuple[int, ...]:
    shapes = [operand._shape for operand in operands if isinstance(operand, Tensor)]
    return shapes[0] if shapes.count(shapes[0]) == len(shapes) else broadcast_shapes(*shapes)


def lift_elementwise_ops() -> None:
    """Give every elementwise op that has no sparse kernel of its own the general one."""
    for declared in OPS.values():
        if declared.elementwise and declared.sparse is None:
            sparse_kernel(declared.name)(_lifted(declared))


def _lifted(declared: Op) -> Callable[..., Tensor]:
    def kernel(*args: Any, **kwargs: Any) -> Tensor:
        if len(args) == 1 and not kwargs:
            if declared.keeps_zero is not True and args[0].numel():
                return dense_map(declared.name, declared.call, args)
            return assemble_like(apply_at([entries(args[0]).canonical()], declared.call, args, args[0]._shape), args[0])

        def apply(*operands: Any) -> Tensor:
            return declared.call(*operands[: len(args)], **dict(zip(kwargs, operands[len(args) :], strict=True)))  # type: ignore[no-any-return]

        return map_cells(declared.name, apply, *args, *kwargs.values(), keywords=tuple(kwargs))

    return kernel


def map_cells(name: str, apply: Callable[..., Tensor], *operands: Any, keywords: Sequence[str] = ()) -> Tensor:
    """apply(*operands), which is the elementwise op `name` on strided tensors. The last are given by `keywords`."""
    shape = result_shape(operands)
    if shape and any(is_sparse(x) and not x.ndim for x in operands):  # one number, which must promote as one
        return apply(*(x.to_dense() if is_sparse(x) and not x.ndim else x for x in operands))
    if 0 in shape:
        return map_stored(apply, operands, shape)
    absent = _on_absent_cells(name, apply, operands)
    if absent is None or (absent.dtype.is_inexact and _absent_cells_pass_gradient(OPS[name], operands, keywords)):
        return dense_map(name, apply, operands)
    result = map_stored(apply, operands, shape)
    return result if shape else result.to(absent.dtype)


def dense_map(name: str, apply: Callable[..., Tensor], operands: Sequence[Any]) -> Tensor:
    check_implicit_dense(result_shape(operands), f"the result of {name}()")
    return apply(*(dense_result(operand, name) if is_sparse(operand) else operand for operand in operands))


def _on_absent_cells(name: str, apply: Callable[..., Tensor], operands: Sequence[Any]) -> Tensor | None:
    """The result where every sparse operand is absent, if that is all zero, which the other operands decide."""
    zeroed = [wrap(np.zeros((1,) * x.ndim, x.dtype.numpy)) if is_sparse(x) else x for x in operands]
    check_implicit_dense(result_shape(zeroed), f"the result of {name}()")
    try:
        absent = call_recording(False, apply, *zeroed)
    except IntegerDivisionError:  # an error only if a divisor really has an absent cell
        return None
    return None if np.count_nonzero(absent._array) else absent


def _absent_cells_pass_gradient(declared: Op, operands: Sequence[Any], keywords: Sequence[str]) -> bool:
    """Whether a strided operand could get a gradient from the cells at which the result is an absent zero."""
    varied = [x for x in operands if not is_sparse(x) and is_recorded((x,))]
    if not varied or declared.keeps_zero == PICKS:
        return not all(x._array.all() for x in varied)
    names = [*declared.form.parameters.positional[: len(operands) - len(keywords)], *keywords]
    zeros = {
        name for name, x in zip(names, operands, strict=True) if is_sparse(x) or (not isinstance(x, Tensor) and x == 0)
    }
    groups = declared.keeps_zero.split() if isinstance(declared.keeps_zero, str) else []
    return not any(zeros.issuperset(group.split("+")) for group in groups)


def map_stored(apply: Callable[..., Tensor], operands: Sequence[Any], shape: tuple[int, ...]) -> Tensor:
    """apply(*operands) at the cells that any sparse operand stores, in the first one's layout."""
    sparse = [operand for operand in operands if is_sparse(operand)]
    whole = len(sparse) == 1 and sparse[0]._shape == shape
    aligned = [entries(sparse[0]).canonical()] if whole else on_union(sparse, shape)
    return assemble_like(apply_at(aligned, apply, operands, shape), sparse[0])


def apply_at(
    aligned: Sequence[Entries], apply: Callable[..., Tensor], operands: Sequence[Any], shape: tuple[int, ...]
) -> Entries:
    """apply(*operands) on one pattern, with `aligned` standing for the sparse operands."""
    pattern, stored, rows = aligned[0].pattern, iter(aligned), []
    for operand in operands:
        if is_sparse(operand):
            operand = next(stored).values
        elif isinstance(operand, Tensor) and operand.ndim:
            operand = values_at(padded_to(operand, len(shape)), pattern)
        rows.append(operand)
    return Entries(pattern, apply(*rows))
