"""torch's own sample inputs, read from the installed package."""

from operator import attrgetter

import torch
from torch.testing._internal.common_methods_invocations import op_db

import atenshim
from tests.parity import samples
from tests.parity.tables import OP_DB_RULES, by_name

samples.load()


def provided(name):
    try:
        return callable(attrgetter(name)(atenshim)) or hasattr(atenshim.Tensor, name)
    except (AttributeError, ImportError):
        return hasattr(atenshim.Tensor, name)


ENTRIES = [info for info in op_db if provided(info.name) and info.supported_dtypes("cpu")]


def entry_id(info):
    return f"{info.name}-{info.variant_test_name}".rstrip("-")


def caller(info):
    custom = OP_DB_RULES[info.name].call
    if custom is None:
        return by_name(info.name + "_" * (info.variant_test_name == "in_place"))
    return lambda torch, *call: custom(torch, info.name, *call)


def is_deliberate(info, sample, dtype):
    return any(when(sample, dtype) for when in OP_DB_RULES[info.name].differences.values())


def differentiable(info, dtype):
    return (
        info.supports_autograd
        and dtype in (torch.float64, torch.complex128)
        and dtype in info.supported_backward_dtypes("cpu")
    )
