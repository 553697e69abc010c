"""What both views need to know about a declared op."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any

from atenshim._core.registry import OPS, Op

# ATen's names for the out arguments of ops that have several.
_OUT_ARGUMENTS = {
    **dict.fromkeys(
        ("cummax", "cummin", "kthvalue", "median", "mode", "nanmedian", "sort", "topk"), ("values", "indices")
    ),
    "aminmax": ("min", "max"),
    "frexp": ("mantissa", "exponent"),
    "linalg_eig": ("eigenvalues", "eigenvectors"),
    "linalg_eigh": ("eigvals", "eigvecs"),
    "linalg_qr": ("Q", "R"),
    "linalg_slogdet": ("sign", "logabsdet"),
    "linalg_svd": ("U", "S", "Vh"),
    "max": ("max", "max_values"),
    "min": ("min", "min_indices"),
    "triangular_solve": ("X", "M"),
}


class Spelling:
    """One name of an op: its own, an alias, or the in-place form of either."""

    def __init__(self, name: str, declared: Op, call: Callable[..., Any]) -> None:
        self.name, self.declared, self.call = name, declared, call
        self.in_place = name.endswith("_")
        self.out_arguments: tuple[str, ...] = _OUT_ARGUMENTS.get(name, ())

    @cached_property
    def parameters(self) -> inspect.FullArgSpec:
        return inspect.getfullargspec(inspect.unwrap(self.declared.strided))


SPELLINGS = {
    name: Spelling(name, declared, call) for declared in OPS.values() for name, call in declared.spellings().items()
}
