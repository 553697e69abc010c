"""Any elementwise op on sparse operands: applied to the values where absent cells stay zero, and otherwise dense."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.derivative import is_recorded
from atenshim._core.engine import run_backward
from atenshim._core.registry import OPS, Op, sparse_kernel
from atenshim._core.tensor import Tensor, wrap
from atenshim._primitives.broadcasting import on_union, padded_to
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.entries import Entries, assemble_like, entries, is_sparse, owned, values_at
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
    keeps_zero: set[np.dtype[Any]] = set()  # for a call with the input alone

    def kernel(*args: Any, **kwargs: Any) -> Tensor:
        if len(args) == 1 and not kwargs:
            stored = entries(args[0])
            if (dtype := stored.values._array.dtype) in keeps_zero and stored.pattern.is_canonical:
                pattern, values = stored.canonical()
                return owned(Entries(pattern, declared.call(values)), args[0]).tensor()
            if not np.count_nonzero(declared.call(wrap(np.zeros(1, dtype)))._array):
                keeps_zero.add(dtype)

        def apply(*operands: Any) -> Tensor:
            if not kwargs:
                return declared.call(*operands)  # type: ignore[no-any-return]
            return declared.call(*operands[: len(args)], **dict(zip(kwargs, operands[len(args) :], strict=True)))  # type: ignore[no-any-return]

        return map_cells(declared.name, apply, *args, *kwargs.values())

    return kernel


def map_cells(name: str, apply: Callable[..., Tensor], *operands: Any) -> Tensor:
    """apply(*operands), for an elementwise function of strided tensors."""
    shape = result_shape(operands)
    if shape and any(is_sparse(x) and not x.ndim for x in operands):  # one number, which must promote as one
        return apply(*(x.to_dense() if is_sparse(x) and not x.ndim else x for x in operands))
    if 0 in shape:
        return map_stored(apply, operands, shape)
    if (absent := _on_absent_cells(name, apply, operands)) is None:
        return dense_map(name, apply, operands)
    result = map_stored(apply, operands, shape)
    return result if shape else result.to(absent.dtype)


def dense_map(name: str, apply: Callable[..., Tensor], operands: Sequence[Any]) -> Tensor:
    check_implicit_dense(result_shape(operands), f"the result of {name}()")
    return apply(*(dense_result(operand, name) if is_sparse(operand) else operand for operand in operands))


def _on_absent_cells(name: str, apply: Callable[..., Tensor], operands: Sequence[Any]) -> Tensor | None:
    """The result where every sparse operand is absent, or None unless that and its gradient are all zero."""
    probes = [_probe(operand) if isinstance(operand, Tensor) else operand for operand in operands]
    check_implicit_dense(result_shape(probes), f"the result of {name}()")
    try:
        absent = apply(*probes)
    except RuntimeError as error:
        if str(error) == "ZeroDivisionError":  # an error only if a divisor really has an absent cell
            return None
        raise
    if np.count_nonzero(absent._array):
        return None
    if absent.requires_grad:
        variables = [probe for probe in probes if is_recorded((probe,))]
        grads = run_backward([absent], [absent.new_ones(absent.shape)], variables, accumulate=False)
        if any(grad is not None and np.count_nonzero(grad._array) for grad in grads):
            return None
    return absent


def _probe(operand: Tensor) -> Tensor:
    if (storage := operand._sparse) is not None:
        return wrap(np.zeros((1,) * len(storage.shape), storage.values.dtype))
    return operand.detach().requires_grad_() if is_recorded((operand,)) else operand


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
