"""How the array API standard's consumers find `atenshim.array_api`."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from atenshim._core.registry import attach
from atenshim._core.tensor import Tensor
from atenshim.c10.device import DeviceLike

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")


@attach
def __array_namespace__(self: Tensor, /, *, api_version: str | None = None) -> Any:  # noqa: ARG001
    if api_version not in (None, *VERSIONS):
        raise ValueError(f"api_version must be one of {', '.join(VERSIONS)}, but is {api_version!r}")
    return import_module("atenshim.array_api")


@attach
def to_device(self: Tensor, device: DeviceLike, /, *, stream: None = None) -> Tensor:
    """The array API's spelling of `to(device)`."""
    if stream is not None:
        raise ValueError(f"the CPU has no streams, but got stream={stream!r}")
    return self.to(device)
