"""Saving memory by running part of the forward pass again in backward."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

from atenshim._core.grad_mode import enable_grad, is_grad_enabled
from atenshim._core.graph import Saved
from atenshim._core.tensor import Tensor
from atenshim._primitives.generator import get_rng_state, set_rng_state
from atenshim.autograd.graph import saved_tensors_hooks
from atenshim.random import fork_rng

__all__ = ["checkpoint", "checkpoint_sequential"]


class _Replay:
    """Stands in for the tensors that a call saves, by their order, and makes them again when one is needed."""

    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...], preserve_rng_state: bool) -> None:
        self.function, self.args = function, [Saved(arg) if isinstance(arg, Tensor) else arg for arg in args]
        self.rng_state = get_rng_state() if preserve_rng_state else None
        self.expected: list[object] = []
        self.remade: dict[int, Tensor] = {}

    def pack(self, tensor: Tensor) -> int:
        self.expected.append((tensor.shape, tensor.dtype))
        return len(self.expected) - 1

    def unpack(self, position: int) -> Tensor:
        if position not in self.remade:
            self.remade = dict(enumerate(self._run_again()))
        return self.remade.pop(position)

    def _run_again(self) -> list[Tensor]:
        saved: list[Tensor] = []

        def keep(tensor: Tensor) -> Tensor:
            saved.append(tensor)
            return tensor

        args = [arg.unpack() if isinstance(arg, Saved) else arg for arg in self.args]
        with fork_rng(enabled=self.rng_state is not None), enable_grad(), saved_tensors_hooks(keep, lambda kept: kept):
            if self.rng_state is not None:
                set_rng_state(self.rng_state)
            self.function(*args)
        if [(tensor.shape, tensor.dtype) for tensor in saved] != self.expected:
            raise RuntimeError("checkpoint: the function saved different tensors when it was run again for backward")
        return saved


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,  # noqa: ARG001 - one method gives the gradients of both of torch's
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """`function(*args, **kwargs)`, keeping only its arguments for backward."""
    if not is_grad_enabled():
        return function(*args, **kwargs)
    replay = _Replay(functools.partial(function, **kwargs), args, preserve_rng_state)
    with saved_tensors_hooks(replay.pack, replay.unpack):
        return function(*args, **kwargs)


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    **options: Any,
) -> Any:
    """Apply `functions` in turn, in so many segments, with a checkpoint around each but the last."""
    layers = list(functions)
    if not 0 < segments <= len(layers):
        raise ValueError(f"segments must be between 1 and the number of functions, {len(layers)}, not {segments}")

    def run(start: int, stop: int | None, value: Any) -> Any:
        return functools.reduce(lambda value, layer: layer(value), layers[start:stop], value)

    size = len(layers) // segments
    last = size * (segments - 1)
    for start in range(0, last, size):
        input = checkpoint(run, start, start + size, input, use_reentrant=use_reentrant, **options)
    return run(last, None, input)
