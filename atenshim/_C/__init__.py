"""The few names that real programs take from torch's extension module."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from atenshim._C import _nn as _nn
from atenshim._core.base import TensorBase as TensorBase
from atenshim._core.overriding import DisableTorchDispatch, disabled_torch_function
from atenshim._core.overriding import DisableTorchFunction as DisableTorchFunction
from atenshim._core.overriding import DisableTorchFunctionSubclass as DisableTorchFunctionSubclass
from atenshim._missing import stand_in

_TensorBase = TensorBase
_DisableTorchDispatch = DisableTorchDispatch
_disabled_torch_function_impl = disabled_torch_function


def _get_tracing_state() -> None:
    return None


def _get_default_device() -> str:
    """The device of the default tensor type, which `set_default_device` leaves alone."""
    return "cpu"


def _log_api_usage_once(_event: str) -> None:
    """atenshim keeps no usage log."""


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "_LinAlgError":
            return import_module("atenshim.linalg").LinAlgError
        return stand_in("torch._C", name)
