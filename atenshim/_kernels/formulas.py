"""Elementwise formulas, which one loop works out in a single pass, however their operands broadcast.

NumPy makes a pass for each step, and is slow where a broadcast leaves its inner loop short.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from atenshim._kernels.arrays import Array, aligned_empty
from atenshim._kernels.pool import run_ranges, split_evenly
from atenshim._kernels.stand_ins import loops_for
from atenshim._kernels.tuning import FLOATS, FORMULA_FROM, LIGHT_GRAIN, UNROLL_UP_TO

Kernel: TypeAlias = Callable[..., Any]
Formula = TypeVar("Formula", bound=Kernel)
Steps: TypeAlias = tuple[tuple[int, ...], ...]  # for each operand, in items: to the next row, group and lane

# For formulas. In a loop, a Python number would widen float32 to float64.
ZERO, ONE = np.float32(0), np.float32(1)
PER_ELEMENT: dict[Kernel, Kernel] = {ufunc: ufunc for ufunc in (np.add, np.subtract, np.multiply, np.divide)}


def formula(per_element: Kernel | None = None) -> Callable[[Formula], Formula]:
    """Let a loop stand in for a function of arrays, all of whose steps round exactly: no exp, say.

    The loop runs the same function on numbers, or `per_element` where arrays need another spelling.
    """

    def declare(kernel: Formula) -> Formula:
        PER_ELEMENT[kernel] = per_element or kernel
        return kernel

    return declare


class _Plan(NamedTuple):
    """The result as rows of groups of lanes. All but `shape` and `rows` is compiled in."""

    shape: tuple[int, ...]
    rows: int
    row_shape: tuple[int, ...]
    steps: Steps


@lru_cache(512)
def _plan(*layouts: tuple[tuple[int, ...], tuple[int, ...], int]) -> _Plan | None:
    """From each operand's shape, strides and item size. None unless all lie in row-major order, with short rows."""
    shape = np.broadcast_shapes(*(own for own, _, _ in layouts))
    sizes: list[int] = []
    by_dim: list[list[int]] = []
    for dim in range(-len(shape), 0):
        if (size := shape[dim]) == 1:
            continue
        steps = [strides[dim] // item if len(own) >= -dim and own[dim] > 1 else 0 for own, strides, item in layouts]
        if by_dim and by_dim[-1] == [step * size for step in steps]:
            sizes[-1], by_dim[-1] = sizes[-1] * size, steps
        else:
            sizes, by_dim = [*sizes, size], [*by_dim, steps]
    if not 0 < len(sizes) <= 3 or not 0 < prod(sizes[1:]) <= UNROLL_UP_TO:
        return None
    for _ in range(3 - len(sizes)):
        sizes.insert(1, 1)
        by_dim.insert(1, [0] * len(layouts))
    by_operand = tuple(zip(*by_dim, strict=True))
    moving = [[step for step in own if step] for own in by_operand]
    if any(own != sorted(own, reverse=True) or not 0 < min(own) <= own[0] <= UNROLL_UP_TO for own in moving if own):
        return None
    return _Plan(shape, sizes[0], tuple(sizes[1:]), by_operand)


def in_one_pass(kernel: Kernel, operands: Sequence[Any], dtype: np.dtype[Any], out: Array | None) -> Array | None:
    """kernel(*operands) by a loop, or None if none is to serve. Operands are numbers, masks or arrays of `dtype`."""
    if (per_element := PER_ELEMENT.get(kernel)) is None or dtype not in FLOATS:
        return None
    arrays = [np.asarray(operand, dtype if type(operand) in (int, float) else None) for operand in operands]
    plan = _plan(*[(array.shape, array.strides, array.itemsize) for array in arrays])
    if plan is None or (type(kernel) is np.ufunc and plan.row_shape == (1, 1)):
        return None
    for array in arrays:
        if (array.dtype != dtype and array.dtype != bool) or not array.flags.aligned:
            return None
        if out is not None and array is not out and np.may_share_memory(array, out):
            return None
    if out is not None and (out.shape != plan.shape or out.dtype != dtype or not out.flags.c_contiguous):
        return None
    form = per_element, plan.row_shape, plan.steps, tuple([array is out for array in arrays])
    width = prod(plan.row_shape)
    if not (loops := loops_for("formulas.mapping", plan.rows, dtype, width, form=form)):
        return None
    result = aligned_empty(plan.shape, dtype) if out is None else out
    run_ranges(loops.mapping(*form), split_evenly(plan.rows, width, LIGHT_GRAIN), tuple(arrays), result.reshape(-1))
    return result


def evaluate(kernel: Kernel, first: Array, *others: Any, out: Array | None = None) -> Array:
    """A step of a larger kernel: kernel(first, *others), which has the shape and dtype of `first`."""
    if first.size >= FORMULA_FROM and (result := in_one_pass(kernel, (first, *others), first.dtype, out)) is not None:
        return result
    if out is None:
        return np.asarray(kernel(first, *others))
    if type(kernel) is np.ufunc:
        kernel(first, *others, out=out)
    else:
        out[...] = kernel(first, *others)
    return out
