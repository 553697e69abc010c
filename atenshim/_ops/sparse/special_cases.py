"""Ops whose sparse meaning is a few lines of other ops."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from atenshim._core.mutation import overwrite
from atenshim._core.registry import OPS, sparse_kernel
from atenshim._core.tensor import Tensor, wrap
from atenshim._ops.sparse.elementwise import map_cells, map_stored, result_shape
from atenshim._ops.sparse.in_place import fills_stored_entries, resize_
from atenshim._ops.sparse.view_kernels import if_coo, view_kernel
from atenshim._primitives.broadcasting import on_intersection, on_union
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.entries import Entries, assemble, assemble_like, entries, is_sparse
from atenshim._primitives.index_checks import index_array
from atenshim.c10 import MemoryFormat

sparse_kernel("resize_")(resize_)


def _on_strided_copy(name: str) -> None:
    """For an op whose result is dense and as large as its input, so that the copy costs no more than the result."""

    def kernel(*args: Any, **kwargs: Any) -> Any:
        def strided(arg: Any) -> Any:
            return dense_result(arg, f"the result of {name}()") if is_sparse(arg) else arg

        return OPS[name].call(*map(strided, args), **{key: strided(arg) for key, arg in kwargs.items()})

    sparse_kernel(name)(kernel)


for _name in ("softmax", "log_softmax", "cumsum", "cumprod", "logcumsumexp", "cummax", "cummin", "sort", "argsort"):
    _on_strided_copy(_name)
for _name in ("normal", "bernoulli"):  # these draw a number for every cell
    _on_strided_copy(_name)


def _on_values(name: str, put: Callable[[Tensor, Tensor], Tensor], least_dense_dims: int = 0) -> None:
    """For a linear view of the trailing dims: the result shares the pattern and the values' memory."""

    def kernel(input: Tensor) -> Tensor:
        if input.dense_dim() < least_dense_dims:
            raise RuntimeError(f"{name}() of a sparse tensor needs its last dim to be a dense one")
        if name == "real" and not input.is_complex():
            return input
        pattern, values = entries(input)
        return assemble(pattern, OPS[name].call(values))

    view_kernel(name, put, torch_runs=if_coo)(kernel)


_on_values("real", lambda whole, part: OPS["complex"].call(part, whole.imag))
_on_values("imag", lambda whole, part: OPS["complex"].call(whole.real, part))
_on_values("view_as_real", lambda _, part: OPS["complex"].call(part.select(-1, 0), part.select(-1, 1)))
_on_values("view_as_complex", lambda _, part: OPS["view_as_real"].call(part), least_dense_dims=1)


@sparse_kernel("contiguous")
def _contiguous(input: Tensor, memory_format: MemoryFormat = MemoryFormat.Contiguous) -> Tensor:
    return input if memory_format is MemoryFormat.Contiguous else input.clone(memory_format=memory_format)


@sparse_kernel("take")
def _take(input: Tensor, index: Tensor) -> Tensor:
    positions = wrap(index_array("take", dense_result(index, "an index")))
    return input.reshape(-1)[positions.reshape(-1)].reshape(positions.shape)


@sparse_kernel("pow")
def _pow(input: Any, exponent: Any) -> Tensor:
    """A number other than 0 raises the stored entries only, even a negative one, as in torch."""
    power = OPS["pow"].call
    if isinstance(exponent, Tensor) or exponent == 0:
        return map_cells("pow", power, input, exponent)
    return map_stored(power, (input, exponent), input._shape)


def _conjunction(name: str) -> None:
    def kernel(input: Any, other: Any) -> Tensor:
        call, shape = OPS[name].call, result_shape((input, other))
        if not (is_sparse(input) and is_sparse(other) and input.ndim and other.ndim):
            return map_cells(name, call, input, other)
        a, b = on_intersection(input, other, len(shape))
        return assemble_like(Entries(a.pattern, call(a.values, b.values)), input)

    sparse_kernel(name)(kernel)


_conjunction("logical_and")
_conjunction("bitwise_and")


def _holds_everywhere(test: Callable[[Tensor, Tensor], Tensor], input: Tensor, other: Tensor) -> bool:
    """For a test that two zeros pass."""
    input, other, shape = input.detach(), other.detach(), result_shape((input, other))
    a, b = on_union([x if is_sparse(x) else x.to_sparse() for x in (input, other)], shape)
    return bool(test(a.values, b.values).all())


@sparse_kernel("equal")
def _equal(input: Tensor, other: Tensor) -> bool:
    return input._shape == other._shape and _holds_everywhere(Tensor.eq, input, other)


@sparse_kernel("allclose")
def _allclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    return _holds_everywhere(lambda a, b: a.isclose(b, rtol, atol, equal_nan), input, other)


def _random_fill(name: str) -> None:
    """Like `fill_`: a compressed tensor's stored entries, as in torch, and every cell of a COO tensor."""

    def kernel(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if not fills_stored_entries(input):
            return input.copy_(OPS[name].call(dense_result(input.detach(), name), *args, **kwargs))
        pattern, values = entries(input.detach()).canonical()
        return overwrite(input, assemble(pattern, OPS[name].call(values.clone(), *args, **kwargs))._in_layout_of(input))

    sparse_kernel(name)(kernel)


_random_fill("normal_")
_random_fill("uniform_")
