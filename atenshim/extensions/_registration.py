"""Defining an extension's entries in `atenshim.ops`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from atenshim import library


def define_ops(namespace: str, kernels: Mapping[str, Callable[..., Any]]) -> None:
    """Define an op for each schema. Its kernel gets plain tensors, and autograd follows the ops that it calls."""
    for schema, kernel in kernels.items():
        name, opening, rest = schema.partition("(")
        library.define(f"{namespace}::{name}", opening + rest)
        library.impl(f"{namespace}::{name}", "default", kernel)
