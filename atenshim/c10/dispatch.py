"""The `AT_DISPATCH_*` macros and the queries on a dtype that go with them.

Numba specialises a loop for its arrays' dtypes by itself, so what is left of a macro is its check.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from atenshim.c10.scalar_type import ScalarType

_FLOATING = (ScalarType.Float, ScalarType.Double)
_COMPLEX = (ScalarType.ComplexFloat, ScalarType.ComplexDouble)
_INTEGRAL = (ScalarType.Byte, ScalarType.Char, ScalarType.Short, ScalarType.Int, ScalarType.Long)
_ALL = _INTEGRAL + _FLOATING


class Case(NamedTuple):
    """One branch of `AT_DISPATCH_SWITCH`: some dtypes, and the function to run for them."""

    dtypes: tuple[ScalarType, ...]
    body: Callable[[ScalarType], Any]


def AT_DISPATCH_CASE(dtype: ScalarType, body: Callable[[ScalarType], Any]) -> Case:
    """A branch of `AT_DISPATCH_SWITCH` that runs `body` for one dtype."""
    return Case((dtype,), body)


def AT_DISPATCH_SWITCH(dtype: ScalarType, name: str, *cases: Case) -> Any:
    """Run the first of `cases` that takes `dtype`, or raise an error that starts from `name`."""
    if not isinstance(dtype, ScalarType):
        raise TypeError(f"{name}: dispatch needs a dtype, such as tensor.scalar_type(), not {dtype!r}")
    for case in cases:
        if dtype in case.dtypes:
            return case.body(dtype)
    raise NotImplementedError(f"\"{name}\" not implemented for '{dtype.name}'")


def _macro(dtypes: tuple[ScalarType, ...], extras: int = 0) -> Callable[..., Any]:
    def dispatch(*args: Any) -> Any:
        """Run `body(scalar_t)` if the dtype is in this macro's family, and otherwise raise.

        The arguments are `(*extra dtypes, dtype, name, body)`. With no body, the result is `scalar_t` itself.
        """
        if len(args) - extras not in (2, 3) or not isinstance(args[extras + 1], str):
            raise TypeError(f"this macro takes {extras} extra dtype(s), a dtype, a name and optionally a function")
        dtype, name, *body = args[extras:]
        return AT_DISPATCH_SWITCH(
            dtype, name, Case(dtypes + args[:extras], body[0] if body else lambda scalar_t: scalar_t)
        )

    return dispatch


def _case(dtypes: tuple[ScalarType, ...]) -> Callable[[Callable[[ScalarType], Any]], Case]:
    def case(body: Callable[[ScalarType], Any]) -> Case:
        """A branch of `AT_DISPATCH_SWITCH` that calls `body` for this macro's family of dtypes."""
        return Case(dtypes, body)

    return case


AT_DISPATCH_ALL_TYPES = _macro(_ALL)
AT_DISPATCH_ALL_TYPES_AND = _macro(_ALL, 1)
AT_DISPATCH_ALL_TYPES_AND2 = _macro(_ALL, 2)
AT_DISPATCH_ALL_TYPES_AND3 = _macro(_ALL, 3)
AT_DISPATCH_ALL_TYPES_AND_COMPLEX = _macro(_ALL + _COMPLEX)
AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND = _macro(_ALL + _COMPLEX, 1)
AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND2 = _macro(_ALL + _COMPLEX, 2)
AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND3 = _macro(_ALL + _COMPLEX, 3)
AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND4 = _macro(_ALL + _COMPLEX, 4)
AT_DISPATCH_COMPLEX_TYPES = _macro(_COMPLEX)
AT_DISPATCH_COMPLEX_TYPES_AND = _macro(_COMPLEX, 1)
AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES = _macro(_FLOATING + _COMPLEX)
AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND1 = _macro(_FLOATING + _COMPLEX, 1)
AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND2 = _macro(_FLOATING + _COMPLEX, 2)
AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND3 = _macro(_FLOATING + _COMPLEX, 3)
AT_DISPATCH_FLOATING_TYPES = _macro(_FLOATING)
AT_DISPATCH_FLOATING_TYPES_AND = _macro(_FLOATING, 1)
AT_DISPATCH_FLOATING_TYPES_AND2 = _macro(_FLOATING, 2)
AT_DISPATCH_FLOATING_TYPES_AND3 = _macro(_FLOATING, 3)
AT_DISPATCH_FLOATING_TYPES_AND_HALF = _macro((*_FLOATING, ScalarType.Half))
AT_DISPATCH_INDEX_TYPES = _macro((ScalarType.Int, ScalarType.Long))
AT_DISPATCH_INTEGRAL_TYPES = _macro(_INTEGRAL)
AT_DISPATCH_INTEGRAL_TYPES_AND = _macro(_INTEGRAL, 1)
AT_DISPATCH_REDUCED_FLOATING_TYPES = _macro((ScalarType.Half, ScalarType.BFloat16))

AT_DISPATCH_CASE_ALL_TYPES = _case(_ALL)
AT_DISPATCH_CASE_COMPLEX_TYPES = _case(_COMPLEX)
AT_DISPATCH_CASE_FLOATING_TYPES = _case(_FLOATING)
AT_DISPATCH_CASE_INTEGRAL_TYPES = _case(_INTEGRAL)


def opmath_type(dtype: ScalarType) -> ScalarType:
    """The dtype to accumulate in."""
    return dtype.opmath


toOpMathType = opmath_type


def isFloatingType(dtype: ScalarType) -> bool:
    """Whether the dtype is a real floating one."""
    return dtype.is_floating_point


def isComplexType(dtype: ScalarType) -> bool:
    """Whether the dtype has an imaginary part."""
    return dtype.is_complex


def isIntegralType(dtype: ScalarType, includeBool: bool) -> bool:
    """Whether the dtype is an integer one. Bool counts only with `includeBool`."""
    return dtype.is_integer or (includeBool and dtype is ScalarType.Bool)


def elementSize(dtype: ScalarType) -> int:
    """The bytes in one element of the dtype."""
    return dtype.itemsize
