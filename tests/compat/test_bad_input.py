"""Whatever an op or a constructor is given, it returns a result or raises a clear error of its own."""

from __future__ import annotations

import inspect
import os
from typing import Any

import pytest

import atenshim as torch
from atenshim._core.registry import OPS
from atenshim._core.types import Operand, Shape
from tests.compat.bad_input import call_and_use, calls, is_clear
from tests.compat.sparse_specs import LAYOUTS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CALLS = int(os.environ.get("ATENSHIM_FUZZ_CALLS", 12))
Tensor = torch.Tensor


def get_item(input: Tensor, key: Any): ...
def set_item(input: Tensor, key: Any, value: Operand): ...
def from_data_or_sizes(*data: Any | int): ...
def legacy_sparse(indices: Tensor, values: Tensor, size: Shape): ...


def public_functions(module):
    members = inspect.getmembers(module, inspect.isfunction)
    return {
        f"{module.__name__.removeprefix('atenshim.')}.{name}": (function, function)
        for name, function in members
        if not name.startswith("_") and not hasattr(function, "__wrapped__") and function.__module__.startswith(module.__name__)
    }


# Each callable, with a function that has its signature.
TARGETS = {
    **{name: (op.call, op.strided) for name, op in OPS.items() if name != "basic_index"},  # it takes parsed keys
    **{f"{name}_": (op.call_in_place, op.strided) for name, op in OPS.items() if op.inplace},
    **public_functions(torch.sparse),
    **public_functions(torch.nn.functional),
    "getitem": (Tensor.__getitem__, get_item),
    "setitem": (Tensor.__setitem__, set_item),
    "Tensor": (Tensor, from_data_or_sizes),
    "LongTensor": (torch.LongTensor, from_data_or_sizes),
    "sparse.FloatTensor": (torch.sparse.FloatTensor, legacy_sparse),
}
