"""The machinery of pointwise ops: promotion, broadcasting and a derivative around one NumPy kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any, Protocol, cast

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.derivative import DERIVATIVES, Derivative, Rule, is_recorded, parameter_names
from atenshim._core.grad_mode import mode
from atenshim._core.graph import node_name
from atenshim._core.mutation import writable_array
from atenshim._core.registry import Op, documented, function, register
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Operand
from atenshim._kernels.arrays import Array, ignoring_float_errors
from atenshim._kernels.formulas import PER_ELEMENT, Kernel
from atenshim._kernels.maps import map_arrays
from atenshim._kernels.tuning import FORMULA_FROM, PARALLEL_FROM
from atenshim._primitives.checks import check_category
from atenshim.c10 import ScalarType, get_default_dtype
from atenshim.c10.promotion import Rank, number_type, promote_operands


class Promotion(Enum):
    SAME = auto()
    INT_TO_FLOAT = auto()
    TO_BOOL = auto()
    COMPLEX_TO_REAL = auto()


SAME, INT_TO_FLOAT, TO_BOOL, COMPLEX_TO_REAL = Promotion


def result_dtype(*operands: Operand) -> ScalarType:
    first, last = operands[0], operands[-1]
    if len(operands) < 3 and isinstance(first, Tensor) and isinstance(last, Tensor) and first.dtype is last.dtype:
        return first.dtype
    return promote_operands(
        (Rank.DIMENSIONED if operand.ndim else Rank.ZERO_DIM, operand.dtype)
        if isinstance(operand, Tensor)
        else (Rank.NUMBER, number_type(operand))
        for operand in operands
    )


@function(overloads="Tensor Scalar Scalar_Tensor Scalar_Scalar")
def result_type(tensor: Operand, other: Operand) -> ScalarType:
    """The dtype that arithmetic on these two operands works in."""
    return result_dtype(tensor, other)


def zero_gradient(g: Tensor) -> Tensor:
    """The rule of a piecewise constant op."""
    return g.new_zeros(g.shape)


def lifted(operand: Operand, g: Tensor) -> Tensor:
    """For a rule: an operand, which may be a number or of a lesser dtype, as a tensor of the gradient's dtype."""
    return operand.to(g.dtype) if isinstance(operand, Tensor) else wrap(number_as(operand, g.dtype))


def number_as(number: Any, dtype: ScalarType) -> Array:
    """A 0-dim array. Integers wrap around, as they do in torch's arithmetic."""
    if isinstance(number, int) and not -(2**63) <= number < 2**64:
        raise OverflowError(f"{number} does not fit in 64 bits")
    return np.asarray(number).astype(dtype.numpy)


class Elementwise:
    """A differentiable function of strided tensors and numbers.

    kernel: a ufunc or a function of ndarrays. It gets operands of one dtype, with halves widened to float32.
        A ufunc's arguments are called `input` and `other`.
    accepts: the categories of that dtype that are allowed, of bool, integer, floating and complex.
    on_deferred: gives the result for two operands without building a deferred one, or None if it cannot.
    rules: see Derivative. An operand that was a number reaches a rule as that number.
    """

    def __init__(
        self,
        name: str,
        kernel: Kernel,
        promotion: Promotion = SAME,
        *,
        accepts: str = "bifc",
        holomorphic: bool = True,
        takes_sparse: bool = False,
        on_deferred: Callable[[Any, Any], Tensor | None] | None = None,
        **rules: Rule,
    ) -> None:
        self.name, self.kernel, self.promotion, self.accepts = name, kernel, promotion, accepts
        self.on_deferred = on_deferred
        parameters = ("input", "other") if isinstance(kernel, np.ufunc) else parameter_names(kernel)
        self.derivative = Derivative(
            node_name(name), parameters, rules, holomorphic=holomorphic, takes_sparse=takes_sparse
        )
        has_loop = kernel in PER_ELEMENT and not isinstance(kernel, np.ufunc)
        self.direct_below = FORMULA_FROM if has_loop else PARALLEL_FROM
        plain = [ScalarType.Float, ScalarType.Double] if "f" in accepts else []
        if promotion is not INT_TO_FLOAT:
            plain += [dtype for dtype in (ScalarType.Long, ScalarType.Bool) if "bi"[dtype.category] in accepts]
        # The dtypes that need no promotion when the operands share them, each with its result's.
        self.plain = {dtype.numpy: self._result_type(dtype).numpy for dtype in plain}
        self.small_call = self._small_call(kernel.nin if isinstance(kernel, np.ufunc) else len(parameters))

    def _result_type(self, common: ScalarType) -> ScalarType:
        if self.promotion is TO_BOOL:
            return ScalarType.Bool
        return common.to_real() if self.promotion is COMPLEX_TO_REAL else common

    def _prepare(self, operands: Sequence[Any]) -> tuple[list[Array], np.dtype[Any]]:
        """The kernel's operands, and the dtype of the result."""
        if (plain := self._prepare_plain(operands)) is not None:
            return plain
        common = result_dtype(*operands)
        if self.promotion is INT_TO_FLOAT and not common.is_inexact:
            common = get_default_dtype()
        check_category(self.name, common, self.accepts)
        wide = common.opmath
        for_numbers = common if self.promotion is TO_BOOL else wide  # half(0.1) == 0.1
        arrays = [
            operand._array.astype(common.numpy, copy=False)
            if isinstance(operand, Tensor)
            else number_as(operand, for_numbers)
            for operand in operands
        ]
        return [array.astype(wide.numpy, copy=False) for array in arrays], self._result_type(common).numpy

    def _prepare_plain(self, operands: Sequence[Any]) -> tuple[list[Array], np.dtype[Any]] | None:
        arrays, dtype = [], None
        for operand in operands:
            if isinstance(operand, Tensor):
                array = operand._array
                if array.dtype is not dtype and dtype is not None:
                    return None
                dtype = array.dtype
            elif dtype is not None and type(operand) in _WEAK_NUMBERS.get(dtype, ()) and abs(operand) < 2**63:
                array = np.asarray(operand, dtype)
            else:
                return None
            arrays.append(array)
        return (arrays, self.plain[dtype]) if dtype in self.plain else None

    def _compute(self, operands: Sequence[Any]) -> Array:
        arrays, dtype = self._prepare(operands)
        try:
            return map_arrays(self.kernel, arrays, dtype)
        except ValueError:
            broadcast_shapes(*(array.shape for array in arrays))  # raises torch's error
            raise

    def _small_call(self, arity: int) -> Callable[..., Tensor | None]:
        """The usual call in one frame: small operands that need no promotion and no choice of memory order."""
        kernel, plain, limit, attach = self.kernel, self.plain.get, self.direct_below, self.derivative.attach

        def call(input: Any, other: Any = None) -> Tensor | None:
            if not isinstance(input, Tensor) or input._placeholder is not None:
                return None
            a, tracked = input._array, input._tracked
            own = a.dtype
            if (dtype := plain(own)) is None or a.size >= limit:
                return None
            if arity == 1:
                array = ignoring_float_errors().run(kernel, a)
            elif isinstance(other, Tensor):
                if other._placeholder is not None or (b := other._array).dtype is not own:
                    return None
                if not ((a.strides == b.strides and a.shape == b.shape) or _broadcasts_in_order(a, b, limit)):
                    return None
                array, tracked = ignoring_float_errors().run(kernel, a, b), tracked or other._tracked
            elif type(other) in _WEAK_NUMBERS[own] and -(2**63) < other < 2**63:
                array = ignoring_float_errors().run(kernel, a, _asarray(other, own))
            else:
                return None
            result = _new(Tensor)
            result._array = array if type(array) is _ndarray and array.dtype is dtype else _asarray(array, dtype)
            if tracked and mode.recording:
                attach((input, other), result)
            return result

        return call

    def __call__(self, *operands: Any) -> Tensor:
        result = self.small_call(*operands) if len(operands) < 3 else None
        if result is not None:
            return result
        if self.on_deferred is None or (result := self.on_deferred(*operands)) is None:
            result = wrap(ignoring_float_errors().run(self._compute, operands))
        if is_recorded(operands):
            self.derivative.attach(operands, result)
        return result

    def write_through(self, input: Tensor, *others: Any, **keywords: Any) -> Any:
        """The in-place form, for `writes_through`. Declines what needs a cast or an error."""
        if keywords:
            return NotImplemented
        if len(others) == 1 and type(other := others[0]) is Tensor and type(self.kernel) is np.ufunc:
            a, b = input._array, other._array  # the usual small call, in one frame
            if a.dtype is b.dtype is self.plain.get(a.dtype) and a.shape == b.shape and a.size < PARALLEL_FROM:
                return self.kernel(a, b, out=writable_array(input))
        arrays, dtype = self._prepare((input, *others))
        target = input._array
        if dtype != target.dtype or any(array.ndim and array.shape != target.shape for array in arrays):
            return NotImplemented
        return map_arrays(self.kernel, arrays, dtype, writable_array(input))


def _broadcasts_in_order(a: Array, b: Array, limit: int) -> bool:
    """Whether two arrays broadcast to the larger one's shape, in row-major order."""
    larger, smaller = (a, b) if a.size >= b.size else (b, a)
    if larger.size >= limit or smaller.ndim > larger.ndim or not larger.flags.c_contiguous:
        return False
    for dim in range(-smaller.ndim, 0):
        if smaller.shape[dim] not in (1, larger.shape[dim]):
            return False
    return smaller.flags.c_contiguous


_new, _asarray, _ndarray = object.__new__, np.asarray, np.ndarray
# The Python numbers that leave a dtype as it is.
_WEAK_NUMBERS: dict[np.dtype[Any], tuple[type, ...]] = {
    np.dtype(np.float32): (float, int),
    np.dtype(np.float64): (float, int),
    np.dtype(np.int64): (int,),
    np.dtype(np.bool_): (),
}


class Unary(Protocol):
    def __call__(self, input: Tensor) -> Tensor: ...


class Binary(Protocol):
    def __call__(self, input: Operand, other: Operand) -> Tensor: ...


def declare(
    core: Elementwise,
    body: Callable[..., Tensor],
    arity: int,
    *,
    inplace: bool = True,
    aliases: str = "",
    overloads: str = "",
    public: bool = True,
    keeps_zero: bool | str = False,
) -> Callable[..., Tensor]:
    """Register an op whose `body`, when it gets only its first `arity` arguments, does what `core` does."""

    def write_through(*args: Any, **keywords: Any) -> Any:
        return core.write_through(*args, **keywords) if len(args) == arity else NotImplemented

    declared = Op(core.name, body, public, public, inplace, aliases.split(), overloads.split(), True, keeps_zero)
    declared.write_through = write_through
    DERIVATIVES[register(declared).call] = core.derivative
    if len(declared.form.parameters.positional) == arity:
        declared.form.usual = core.small_call
    return declared.call


def _split_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    forms: dict[str, Any] = {
        name: options.pop(name)
        for name in ("inplace", "aliases", "overloads", "public", "keeps_zero")
        if name in options
    }
    return options, forms


def unary(name: str, kernel: Kernel, promotion: Promotion = SAME, *, doc: str, **options: Any) -> Unary:
    """Declare `name(input)` in one row, with its docstring. The options are Elementwise's and `declare`'s."""
    behaviour, forms = _split_options(options)
    core = Elementwise(name, kernel, promotion, **behaviour)

    def body(input: Tensor) -> Tensor:
        return core(input)

    return cast(Unary, declare(core, documented(body, doc), 1, **forms))


def binary(name: str, kernel: Kernel, promotion: Promotion = SAME, *, doc: str, **options: Any) -> Binary:
    """Declare `name(input, other)` in one row, like `unary`. It takes numbers if it has a Scalar overload."""
    behaviour, forms = _split_options(options)
    core = Elementwise(name, kernel, promotion, **behaviour)

    def on_operands(input: Operand, other: Operand) -> Tensor:
        return core(input, other)

    def on_tensors(input: Tensor, other: Tensor) -> Tensor:
        return core(input, other)

    takes_numbers = "scalar" in forms.get("overloads", "").lower()
    return cast(Binary, declare(core, documented(on_operands if takes_numbers else on_tensors, doc), 2, **forms))
