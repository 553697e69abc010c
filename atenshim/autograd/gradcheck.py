"""Checking derivatives against finite differences."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import atenshim
from atenshim._core.grad_mode import enable_grad
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._primitives.entries import Entries, entries, values_at
from atenshim.autograd._passes import grad

__all__ = ["GradcheckError", "gradcheck", "gradgradcheck"]


class GradcheckError(RuntimeError):
    """A gradient from autograd disagrees with finite differences."""


def as_arguments(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def is_varied(arg: object) -> bool:
    return isinstance(arg, Tensor) and arg.requires_grad


def varied_entries(tensor: Tensor, masked: bool) -> Entries:
    """A copy of a sparse tensor that stores each cell to be varied once: those that it stores, or else all."""
    tensor = tensor.detach()
    pattern = entries(tensor).distinct().pattern
    if not masked:
        cells = atenshim.ones(pattern.shape, dtype=atenshim.bool)
        pattern = entries(cells.to_sparse(layout=pattern.layout, blocksize=pattern.block or None)).pattern
    return Entries(pattern, values_at(tensor, pattern).clone())


def _reals(tensor: Tensor) -> Array:
    """Every cell as float64, and a complex one as two."""
    array = tensor.detach().to_dense()._array
    return array.astype(np.complex128 if tensor.is_complex() else np.float64, order="C").reshape(-1).view(np.float64)


def _from_reals(reals: Array, model: Tensor) -> Array:
    return (reals.view(np.complex128) if model.is_complex() else reals).astype(model.dtype.numpy).reshape(model._shape)


def _directions(size: int, fast: bool, of_output: bool = False) -> Iterator[Array]:
    """Each axis in turn, or one random unit vector. With the same one on both sides, a transpose would pass."""
    if fast and size:
        vector = np.random.default_rng([size, of_output]).random(size)
        yield vector / np.linalg.norm(vector)
    for axis in range(0 if fast else size):
        yield np.eye(1, size, axis)[0]


class _Input:
    """An argument that is varied through `values`, the memory of its `stand_in`."""

    def __init__(self, tensor: Tensor, masked: bool) -> None:
        if tensor.dtype not in (atenshim.float64, atenshim.complex128):
            warnings.warn(f"An input is {tensor.dtype}: without double precision this check may fail.", stacklevel=6)
        if tensor._sparse is None:  # varied in place, since the function may reach it other than as an argument
            self.pattern, self.values, self.stand_in = None, tensor.detach(), tensor
        else:
            self.pattern, self.values = varied = varied_entries(tensor, masked)
            self.stand_in = varied.tensor().requires_grad_()
        array = self.values._array
        if array.size and any(size > 1 and not step for size, step in zip(array.shape, array.strides, strict=True)):
            raise RuntimeError("an input is expanded, so its cells cannot be varied one by one; call contiguous()")
        self.tensor, self.size = tensor, len(_reals(self.values))

    def reals_of(self, gradient: Tensor | None) -> Array:
        if gradient is None:
            return np.zeros(self.size)
        return _reals(gradient if self.pattern is None else values_at(gradient, self.pattern))

    def slopes(self, evaluate: Callable[[], list[Array]], direction: Array, eps: float) -> list[Array]:
        """Each output's central difference."""
        array, sides = self.values._array, []
        start = array.copy()
        try:
            for step in (eps, -eps):
                array[...] = start + _from_reals(step * direction, self.values)
                sides.append(evaluate())
        finally:
            array[...] = start
        return [(after - before) / (2 * eps) for after, before in zip(*sides, strict=True)]


def _analytical(output: Tensor, inputs: Sequence[_Input], fast: bool) -> list[Array]:
    """For each input, its Jacobian with one row for each of the output's directions."""
    rows = []
    for direction in _directions(len(_reals(output)), fast, of_output=True):
        roots, seeds = ([output], [wrap(_from_reals(direction, output))]) if output.requires_grad else ([], [])
        found = grad(roots, [input.tensor for input in inputs], seeds, retain_graph=True, allow_unused=True)
        rows.append([input.reals_of(gradient) for input, gradient in zip(inputs, found, strict=True)])
    return [np.reshape([row[k] for row in rows], (len(rows), input.size)) for k, input in enumerate(inputs)]


def _ignores_its_gradient(output: Tensor, inputs: Sequence[_Input]) -> bool:
    """A scalar's Jacobian is found with a gradient of one, which cannot show this."""
    if not output.requires_grad:
        return False
    varied, zeros = [input.tensor for input in inputs], atenshim.zeros_like(output)
    found = grad([output], varied, [zeros], retain_graph=True, allow_unused=True)
    return any((np.abs(input.reals_of(gradient)) > 0).any() for input, gradient in zip(inputs, found, strict=True))


def _failures(
    func: Callable[..., Any],
    args: tuple[Any, ...],
    eps: float,
    tolerance: dict[str, Any],
    nondet_tol: float,
    fast: bool,
    masked: bool,
) -> Iterator[str]:
    inputs = {id(arg): _Input(arg, masked) for arg in args if is_varied(arg)}
    if not inputs:
        raise ValueError("gradcheck has nothing to check, since no input requires grad")
    stand_ins = [inputs[id(arg)].stand_in if id(arg) in inputs else arg for arg in args]
    results = as_arguments(func(*args))
    # An output without a graph is checked only where none has one, and must then be constant.
    checked = [k for k, result in enumerate(results) if is_varied(result)] or [
        k for k, result in enumerate(results) if isinstance(result, Tensor) and result.dtype.is_inexact
    ]
    analytical, repeated = (
        [_analytical(results[k].to_dense(), [*inputs.values()], fast) for k in checked] for _ in "12"
    )

    for k in checked:
        if _ignores_its_gradient(results[k].to_dense(), [*inputs.values()]):
            yield f"The backward of output {k} is not multiplied by its incoming gradient: zeros gave other numbers."

    def evaluate() -> list[Array]:
        moved = as_arguments(func(*stand_ins))
        return [_reals(moved[k]) for k in checked]

    for column, input in enumerate(inputs.values()):
        slopes = [input.slopes(evaluate, direction, eps) for direction in _directions(input.size, fast)]
        for row, k in enumerate(checked):
            expected = analytical[row][column]
            if not expected.size:
                continue
            if not np.allclose(expected, repeated[row][column], rtol=0, atol=nondet_tol, equal_nan=True):
                yield f"Backward is not reentrant: output {k} gave two different gradients for input {column}."
            numerical = np.transpose([slope[row] for slope in slopes])
            if fast:
                numerical = next(_directions(len(numerical), fast, of_output=True))[None] @ numerical
                expected = expected @ next(_directions(input.size, fast))[:, None]
            if not np.allclose(expected, numerical, **tolerance):
                yield (
                    f"Jacobian mismatch for output {k} with respect to input {column},\n"
                    f"numerical:{numerical.T}\nanalytical:{expected.T}\n"
                )


@enable_grad()
def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,  # noqa: ARG001 - a node gets None only for unused outputs, which every check has
    check_grad_dtypes: bool = False,  # noqa: ARG001 - the engine gives each gradient its input's dtype
    check_batched_grad: bool = False,  # noqa: ARG001 - batched gradients are plain ones in a loop
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    """Compare the gradients of `func(*inputs)` with finite differences.

    With `masked`, only the stored entries of a sparse input are varied. `fast_mode` compares along one direction.
    """
    if check_forward_ad or check_batched_forward_grad or not check_backward_ad:
        raise NotImplementedError("atenshim has no forward-mode differentiation, so gradcheck checks backward only")
    tolerance = {"atol": atol, "rtol": rtol}
    for failure in _failures(func, as_arguments(inputs), eps, tolerance, nondet_tol, fast_mode, bool(masked)):
        if raise_exception:
            raise GradcheckError(failure)
        return False
    return True


@enable_grad()
def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    gen_non_contig_grad_outputs: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    **options: Any,
) -> bool:
    """`gradcheck`, with its options, of the function from `inputs` and `grad_outputs` to the gradients."""
    args = as_arguments(inputs)

    def differentiable_outputs(*args: Any) -> list[Tensor]:
        return [result.to_dense() for result in as_arguments(func(*args)) if is_varied(result)]

    def random_like(output: Tensor) -> Tensor:
        pairs = output.new_empty(*output.shape, 2).uniform_(-1, 1, generator=generator).select(-1, 0)
        return (pairs if gen_non_contig_grad_outputs else pairs.contiguous()).detach().requires_grad_()

    def gradients(*both: Any) -> tuple[Tensor, ...]:
        own, seeds = both[: len(args)], both[len(args) :]
        found = grad(
            differentiable_outputs(*own), filter(is_varied, own), seeds, create_graph=True, materialize_grads=True
        )
        return tuple(found)

    generator = atenshim.Generator()
    seeds = map(random_like, differentiable_outputs(*args)) if grad_outputs is None else as_arguments(grad_outputs)
    modes = {"check_forward_ad": check_fwd_over_rev, "check_backward_ad": check_rev_over_rev}
    return gradcheck(gradients, (*args, *seeds), **modes, **options)
