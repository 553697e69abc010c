"""c10's checking macros. As in C++, a message is its parts run together."""

import operator
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

Error = RuntimeError


def _joined(parts: tuple[object, ...]) -> str:
    return "".join(map(str, parts))


def _check(kind: type[Exception], default: str = "Expected a condition to be true") -> Callable[..., None]:
    def check(condition: object, *message: object) -> None:
        """Unless the condition holds, raise this macro's type of error with the message."""
        if not condition:
            raise kind(_joined(message) or default)

    check.__doc__ = f"Unless `condition` holds, raise {kind.__name__} with the parts of `message` run together."
    return check


def _comparison(holds: Callable[[Any, Any], Any], sign: str) -> Callable[[Any, Any], None]:
    def check(left: Any, right: Any) -> None:
        """Unless this macro's comparison holds, raise RuntimeError with both values."""
        if not holds(left, right):
            raise RuntimeError(f"Check failed: {left} {sign} {right}")

    check.__doc__ = f"Raise RuntimeError unless `left {sign} right`."
    return check


TORCH_CHECK = _check(RuntimeError)
TORCH_CHECK_INDEX = _check(IndexError)
TORCH_CHECK_VALUE = _check(ValueError)
TORCH_CHECK_TYPE = _check(TypeError)
TORCH_CHECK_NOT_IMPLEMENTED = _check(NotImplementedError)
TORCH_INTERNAL_ASSERT = AT_ASSERT = AT_ASSERTM = _check(RuntimeError, "INTERNAL ASSERT FAILED")

TORCH_CHECK_EQ = _comparison(operator.eq, "==")
TORCH_CHECK_NE = _comparison(operator.ne, "!=")
TORCH_CHECK_LT = _comparison(operator.lt, "<")
TORCH_CHECK_LE = _comparison(operator.le, "<=")
TORCH_CHECK_GT = _comparison(operator.gt, ">")
TORCH_CHECK_GE = _comparison(operator.ge, ">=")


def AT_ERROR(*message: object) -> NoReturn:
    """Raise RuntimeError with the parts of the message run together."""
    raise RuntimeError(_joined(message))


def TORCH_WARN(*message: object) -> None:
    """Warn with the parts of the message run together."""
    warnings.warn(_joined(message), stacklevel=2)
