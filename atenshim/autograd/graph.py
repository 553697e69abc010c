"""The recorded graph's nodes, and hooks on what they save."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from atenshim._core.graph import Node, packing
from atenshim._core.tensor import Tensor
from atenshim._missing import missing_name
from atenshim._python.backward import as_tuple

__all__ = ["Node", "increment_version", "saved_tensors_hooks"]


class saved_tensors_hooks:
    """Within it, a tensor saved for backward is kept as `pack_hook(tensor)`, and `unpack_hook` brings it back."""

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __enter__(self) -> None:
        # The hooks run inside ops, which silence NumPy's warnings. They get the caller's settings back.
        as_set_now = np.errstate(**np.geterr())
        packing.hooks.append((as_set_now(self.pack_hook), as_set_now(self.unpack_hook)))

    def __exit__(self, *_exception: object) -> None:
        packing.hooks.pop()


def increment_version(tensor: Tensor | Iterable[Tensor]) -> None:
    """Tell autograd of a write that it could not see, such as one through NumPy."""
    for written in as_tuple(tensor):
        written._count_write()


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise missing_name("torch.autograd.graph", name)
