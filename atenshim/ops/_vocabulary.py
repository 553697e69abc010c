"""The names in C++'s `at::` that are not ops."""

from __future__ import annotations

from typing import Any

from atenshim._core.arguments import wrap_dim
from atenshim._core.base import TensorBase as TensorBase
from atenshim._core.grad_mode import inference_mode, no_grad, set_grad_enabled
from atenshim._core.tensor import Tensor as Tensor
from atenshim._primitives import number_limits
from atenshim.c10 import *  # noqa: F403
from atenshim.c10 import Device, ScalarType, TensorOptions
from atenshim.ops._argument_checks import *  # noqa: F403
from atenshim.ops._blob import from_blob as from_blob
from atenshim.ops._loop import loop as loop
from atenshim.ops._parallel import *  # noqa: F403

# A C++ guard object is a `with` block. Below autograd is where an op goes when nothing is recorded.
NoGradGuard = AutoDispatchBelowAutograd = AutoDispatchBelowADInplaceOrView = no_grad
AutoGradMode, InferenceMode = set_grad_enabled, inference_mode
maybe_wrap_dim = wrap_dim


def is_sparse(t: TensorBase) -> bool:
    """Whether the tensor is COO."""
    return t.is_sparse


def is_sparse_csr(t: TensorBase) -> bool:
    """Whether the tensor is CSR."""
    return t.is_sparse_csr


def layout(of: Any) -> Any:
    """A tensor's layout; or, as in C++, the options that set a given layout. `dtype` and `device` are alike."""
    return of.layout if isinstance(of, TensorBase) else TensorOptions().layout(of)


def dtype(of: Any) -> Any:
    """Options that have this dtype, or the dtype of a tensor."""
    return of.dtype if isinstance(of, TensorBase) else TensorOptions().dtype(of)


def device(of: Any) -> Any:
    """Options that have this device, or the device of a tensor."""
    return of.device if isinstance(of, TensorBase) else TensorOptions().device(of)


def requires_grad(value: bool = True) -> TensorOptions:
    """Options that have this `requires_grad` flag."""
    return TensorOptions().requires_grad(value)


class numeric_limits:
    """`std::numeric_limits<scalar_t>`, for a floating-point or integer dtype."""

    def __init__(self, dtype: ScalarType) -> None:
        self._is_float = dtype.is_floating_point
        self._info: Any = (number_limits.finfo if self._is_float else number_limits.iinfo)(dtype)

    def lowest(self) -> Any:
        """The most negative finite value."""
        return self._info.min

    def max(self) -> Any:
        """The largest finite value."""
        return self._info.max

    def min(self) -> Any:
        """As in C++, the lowest integer but the smallest positive normal float."""
        return self._info.tiny if self._is_float else self._info.min

    def epsilon(self) -> Any:
        """The gap between 1 and the next float, or 0 for integers."""
        return self._info.eps if self._is_float else 0

    def infinity(self) -> Any:
        """Infinity, or 0 for integers."""
        return float("inf") if self._is_float else 0

    def quiet_NaN(self) -> Any:
        """NaN, or 0 for integers."""
        return float("nan") if self._is_float else 0


def device_of(t: TensorBase | None) -> Device | None:
    """The device that a tensor is on, or None for an undefined one."""
    return t.device if t is not None and t.defined() else None
