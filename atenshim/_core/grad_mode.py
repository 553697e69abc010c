"""Whether ops are recorded, per thread."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Generator
from types import FunctionType
from typing import Any, Self, TypeVar, cast

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])
_GENERATOR_FLAG = 0x20  # inspect.CO_GENERATOR


class _State(threading.local):
    def __init__(self) -> None:
        self.recording = True
        self.inference = False
        self.outer: list[tuple[bool, bool]] = []


mode = _State()


def is_grad_enabled() -> bool:
    """Whether this thread is recording gradients."""
    return mode.recording


def is_inference_mode_enabled() -> bool:
    """Whether this thread is inside `inference_mode`."""
    return mode.inference


def call_recording(recording: bool, function: Callable[..., Result], *args: Any) -> Result:
    """How ops switch the mode. Ctrl-C inside `no_grad`'s own methods would leave it switched, and here it cannot."""
    outer = mode.recording
    try:
        mode.recording = recording
        return function(*args)
    finally:
        mode.recording = outer


class _GradMode:
    """A context manager, and a decorator with or without parentheses. One instance may serve many threads."""

    recording: bool
    inference: bool | None = None

    def __new__(cls, *args: Any, **_kwargs: Any) -> Self:
        if args and callable(args[0]):
            return cls()(args[0])  # type: ignore[no-any-return]
        return super().__new__(cls)

    def __enter__(self) -> None:
        mode.outer.append((mode.recording, mode.inference))
        mode.recording = self.recording
        if self.inference is not None:
            mode.inference = self.inference

    def __exit__(self, *_exception: object) -> None:
        mode.recording, mode.inference = mode.outer.pop()

    def __call__(self, function: Function) -> Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            steps = function(*args, **kwargs)
            resume, received = steps.send, None
            while True:
                try:
                    with self:
                        item = resume(received)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, received = steps.send, (yield item)
                except BaseException as error:
                    resume, received = steps.throw, error

        is_generator = isinstance(function, FunctionType) and function.__code__.co_flags & _GENERATOR_FLAG
        return cast(Function, functools.wraps(function)(generate if is_generator else call))


class no_grad(_GradMode):
    """Stop recording gradients in this thread. Use it as a context manager or a decorator."""

    recording = False


class enable_grad(_GradMode):
    """Record gradients again inside `no_grad`. Use it as a context manager or a decorator."""

    recording = True


class inference_mode(_GradMode):
    """Run a block or a decorated function without recording gradients, for evaluation."""

    def __init__(self, mode: bool = True) -> None:
        self.recording, self.inference = not mode, mode


class set_grad_enabled(_GradMode):
    """Turn gradient recording on or off: for a `with` block or, as a plain call, from now on."""

    def __init__(self, mode: bool) -> None:
        self.recording = bool(mode)
        self._before: bool | None = is_grad_enabled()
        _set_recording(self.recording)

    def _undo_construction(self) -> None:
        if self._before is not None:
            mode.recording, self._before = self._before, None

    def __enter__(self) -> None:
        self._undo_construction()
        super().__enter__()

    def __call__(self, function: Function) -> Function:
        self._undo_construction()
        return super().__call__(function)


def _set_recording(recording: bool) -> None:
    mode.recording = recording
