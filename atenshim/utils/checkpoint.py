"""Saving memory by running part of the forward pass again in backward."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

from atenshim._core.grad_mode import enable_grad, is_grad_enabled
from atenshim._core.graph import Saved
from atenshim._core.tensor import Tensor
from atenshim._primitives.generator import get_rng_state, set_rng_state
from atenshim.autograd.graph import saved_tensors_hooks
from atenshim.random import fork_rng

__all__ = ["CheckpointError", "checkpoint", "checkpoint_sequential", "noop_context_fn"]

Context: TypeAlias = AbstractContextManager[Any]


class CheckpointError(RuntimeError):
    """A checkpointed function did something else when it was run again."""


def noop_context_fn() -> tuple[Context, Context]:
    """The default `context_fn`."""
    return nullcontext(), nullcontext()


class _Replay:
    """Stands in for the tensors that a call saves, by their order, and makes them again when one is needed."""

    compares, explains = True, False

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
        found = [(tensor.shape, tensor.dtype) for tensor in saved]
        if len(found) != len(self.expected) or (self.compares and found != self.expected):
            raise CheckpointError(
                "checkpoint: the function saved different tensors when it was run again for backward"
                + (f": first {self.expected}, and then {found}" if self.explains else "")
            )
        return saved


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,  # noqa: ARG001 - one method gives the gradients of both of torch's
    preserve_rng_state: bool = True,
    context_fn: Callable[[], tuple[Context, Context]] = noop_context_fn,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,  # noqa: ARG001 - it allows a replay to stop early, and ours never does
    **kwargs: Any,
) -> Any:
    """`function(*args, **kwargs)`, keeping only its arguments for backward.

    `context_fn` gives the contexts of the first run and of the replay. Unless `determinism_check` is "none", the
    replay must save tensors of the same sizes and dtypes. With `debug`, that error lists them.
    """
    if determinism_check not in ("default", "none"):
        raise ValueError(f"determinism_check must be 'default' or 'none', not {determinism_check!r}")
    if not is_grad_enabled():
        return function(*args, **kwargs)
    first_context, replay_context = context_fn()

    def again(*args: Any) -> None:
        with replay_context:
            function(*args, **kwargs)

    replay = _Replay(again, args, preserve_rng_state)
    replay.compares, replay.explains = determinism_check == "default", debug
    with saved_tensors_hooks(replay.pack, replay.unpack), first_context:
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
        raise ValueError(f"{len(layers)} functions cannot be cut into {segments} segments")

    def run(start: int, stop: int | None, value: Any) -> Any:
        return functools.reduce(lambda value, layer: layer(value), layers[start:stop], value)

    size = len(layers) // segments
    last = size * (segments - 1)
    for start in range(0, last, size):
        input = checkpoint(run, start, start + size, input, use_reentrant=use_reentrant, **options)
    return run(last, None, input)
