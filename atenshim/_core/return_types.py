"""The named tuples that ops return. As in torch, each op has a type of its own, which prints the op's name."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable
from functools import cache
from typing import Any

_OPS_BY_FIELDS = {
    "values indices": "cummax cummin kthvalue max median min mode nanmedian sort topk",
    "min max": "aminmax",
    "mantissa exponent": "frexp",
    "L info": "linalg_cholesky_ex",
    "eigenvalues eigenvectors": "linalg_eig linalg_eigh",
    "inverse info": "linalg_inv_ex",
    "solution residuals rank singular_values": "linalg_lstsq",
    "P L U": "linalg_lu lu_unpack",
    "LU pivots": "linalg_lu_factor",
    "LU pivots info": "linalg_lu_factor_ex",
    "Q R": "linalg_qr qr",
    "sign logabsdet": "linalg_slogdet slogdet",
    "result info": "linalg_solve_ex",
    "U S Vh": "linalg_svd",
    "U S V": "svd",
    "solution cloned_coefficient": "triangular_solve",
}
FIELDS = {name: fields for fields, names in _OPS_BY_FIELDS.items() for name in names.split()}


def _show(result: Any) -> str:
    parts = ",\n".join(f"{field}={value!r}" for field, value in result._asdict().items())
    return f"torch.return_types.{type(result).__name__}(\n{parts})"


def _new(cls: Any, *fields: Any, **named: Any) -> Any:
    """From the fields one by one, or as torch makes one: from a sequence of them, then a dict that is always empty."""
    if fields and isinstance(fields[0], tuple | list) and not named and all(type(rest) is dict for rest in fields[1:]):
        return cls._make(fields[0])
    return cls.__base__.__new__(cls, *fields, **named)


def _reduce(result: Any) -> tuple[Any, ...]:
    return type(result), (tuple(result), {})


@cache
def return_type(op_name: str) -> Any:
    members: dict[str, Any] = {"__new__": _new, "__reduce__": _reduce, "__repr__": _show}
    members |= {"__slots__": (), "__module__": "atenshim.return_types"}
    members["__doc__"] = f"The results of `{op_name}`, by name: {FIELDS[op_name].replace(' ', ', ')}."
    return type(op_name, (namedtuple(op_name, FIELDS[op_name]),), members)


def with_return_type(op_name: str, call: Callable[..., Any]) -> Callable[..., Any]:
    def naming(*args: Any, **kwargs: Any) -> Any:
        result = call(*args, **kwargs)
        return return_type(op_name)._make(result) if isinstance(result, tuple) else result

    return naming if op_name in FIELDS else call
