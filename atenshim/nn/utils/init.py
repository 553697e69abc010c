"""Making a layer without drawing its initial values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from atenshim.nn.utils._derived import Layer


def skip_init(module_cls: Callable[..., Layer], *args: Any, **kwargs: Any) -> Layer:
    """The layer, with parameters and buffers whose values are not set. Its class must take `device`."""
    device = kwargs.pop("device", "cpu")
    return module_cls(*args, device="meta", **kwargs).to_empty(device=device)
