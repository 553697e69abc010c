"""The older home of `func.functional_call`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import atenshim
from atenshim._core.tensor import Tensor

if TYPE_CHECKING:
    from atenshim.nn.modules.module import Module


def functional_call(module: Module, parameters_and_buffers: Mapping[str, Tensor], *args: Any, **kwargs: Any) -> Any:
    """Call the module with these tensors in place of its own, as `func.functional_call` does."""
    return atenshim.func.functional_call(module, parameters_and_buffers, *args, **kwargs)
