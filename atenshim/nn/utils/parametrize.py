"""Making a module's tensor a function of other tensors, computed whenever it is read."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

from atenshim._core.grad_mode import no_grad
from atenshim._core.tensor import Tensor
from atenshim.nn.modules.container import ModuleDict, ModuleList
from atenshim.nn.modules.module import Module
from atenshim.nn.parameter import Parameter

Layer = TypeVar("Layer", bound=Module)
_cache: ContextVar[dict[Module, Tensor] | None] = ContextVar("parametrizations", default=None)


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """Within this block each parametrized tensor is computed only once."""
    outer = _cache.get()
    token = _cache.set({} if outer is None else outer)
    try:
        yield
    finally:
        _cache.reset(token)


def _register(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


def _require_alike(result: object, expected: Tensor, source: str) -> None:
    if not isinstance(result, Tensor):
        raise ValueError(f"{source} must return a tensor, not {type(result).__name__}")
    if (result.dtype, result.shape) != (expected.dtype, expected.shape):
        raise ValueError(
            f"{source} must keep the dtype {expected.dtype} and size {list(expected.shape)} unless unsafe=True, "
            f"but gives {result.dtype} and {list(result.shape)}"
        )


def _inverted(step: Module, value: Any) -> Any:
    """A step with no `right_inverse` is taken for the identity."""
    with no_grad(), contextlib.suppress(NotImplementedError):
        return step.right_inverse(value) if hasattr(step, "right_inverse") else value
    return value


class ParametrizationList(ModuleList):
    """The steps that compute one tensor, and their source: `original`, or `original0`, `original1` and so on."""

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if not modules:
            raise ValueError("a ParametrizationList needs at least one module")
        super().__init__(modules)
        self.unsafe, before = unsafe, original.detach()
        sources = functools.reduce(lambda value, step: _inverted(step, value), reversed(modules), original)
        self.is_tensor = isinstance(sources, Tensor)
        parts = sources if isinstance(sources, Sequence) else [sources]
        if not all(isinstance(part, Tensor) for part in parts):
            raise ValueError(f"right_inverse gave {sources!r}, where one or several tensors are needed")
        self.ntensors = len(parts)
        if self.is_tensor:
            _register(self, "original", original)  # the same object, which an optimizer may hold already
            self._store(sources)
        else:
            for name, part in zip(self._names(), parts, strict=True):
                part = Parameter(part) if isinstance(original, Parameter) else part.detach()
                _register(self, name, part.requires_grad_(original.requires_grad))
        if not unsafe:
            _require_alike(self(), before, "a parametrization")

    def _names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{position}" for position in range(self.ntensors)]

    def _store(self, sources: Tensor | Sequence[Tensor]) -> None:
        parts = [sources] if isinstance(sources, Tensor) else list(sources)
        held = [getattr(self, name) for name in self._names()]
        if (dtypes := [part.dtype for part in parts]) != (expected := [tensor.dtype for tensor in held]):
            raise ValueError(f"right_inverse must return tensors of {expected}, but gives {dtypes}")
        for tensor, part in zip(held, parts, strict=True):
            if part is not tensor:
                tensor.data = part

    @no_grad()
    def right_inverse(self, value: Tensor) -> None:
        """Set the originals so that the steps give `value`."""
        for step in reversed(self):
            if not hasattr(step, "right_inverse"):
                raise RuntimeError(f"cannot assign through {type(step).__name__}, which has no right_inverse")
            value = step.right_inverse(value)
        self._store(value)

    def forward(self) -> Tensor:
        first, *rest = self
        result: Tensor = first(*(getattr(self, name) for name in self._names()))
        for step in rest:
            result = step(result)
        return result


def _computed(name: str) -> property:
    def read(module: Module) -> Any:
        steps, cache = module.parametrizations[name], _cache.get()
        if cache is None:
            return steps()
        if steps not in cache:
            cache[steps] = steps()
        return cache[steps]

    return property(read, lambda module, value: module.parametrizations[name].right_inverse(value))


@functools.cache
def _class_with(base: Any, names: tuple[str, ...]) -> Any:
    """The subclass that has a property for each of these tensors."""

    def reduce(module: Module, _protocol: int) -> tuple[Any, ...]:
        return _blank, (base, names), module.__getstate__()

    members = {"__reduce_ex__": reduce, **{name: _computed(name) for name in names}}
    return type(f"Parametrized{base.__name__}", (base,), members) if names else base


def _blank(base: Any, names: tuple[str, ...]) -> Any:
    return object.__new__(_class_with(base, names))


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Whether that tensor, or any tensor, of the module has a parametrization."""
    table = getattr(module, "parametrizations", None)
    return isinstance(table, ModuleDict) and (len(table) > 0 if tensor_name is None else tensor_name in table)


def type_before_parametrizations(module: Module) -> type:
    """The class that the module was made with."""
    return type(module).__bases__[0] if is_parametrized(module) else type(module)


def register_parametrization(
    module: Layer, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> Layer:
    """From now on, reading the parameter or buffer passes it through `parametrization`, after any earlier ones.

    If that has a `right_inverse`, the tensor keeps its value and can be assigned to. `unsafe` lets it change shape.
    """
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        if not unsafe:
            current = getattr(module, tensor_name)
            _require_alike(result := parametrization(current), current, "a parametrization")
            _require_alike(_inverted(parametrization, result), current, "right_inverse")
        steps = module.parametrizations[tensor_name].append(parametrization)
        steps.unsafe |= unsafe
        return module
    if (original := {**module._parameters, **module._buffers}.get(tensor_name)) is None:
        raise ValueError(f"this {type(module).__name__} has no parameter or buffer '{tensor_name}'")
    steps, base = ParametrizationList([parametrization], original, unsafe), type_before_parametrizations(module)
    delattr(module, tensor_name)
    if not is_parametrized(module):
        module.parametrizations = ModuleDict()
    module.parametrizations[tensor_name] = steps
    module.__class__ = _class_with(base, tuple(module.parametrizations))
    return module


def remove_parametrizations(module: Layer, tensor_name: str, leave_parametrized: bool = True) -> Layer:
    """Make the tensor an ordinary one again, with its computed value or else with the original's."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"'{tensor_name}' of this {type(module).__name__} has no parametrization")
    steps, base = module.parametrizations[tensor_name], type_before_parametrizations(module)
    if steps.is_tensor:
        tensor = steps.original
        if leave_parametrized:
            tensor.data = getattr(module, tensor_name).detach()
    elif leave_parametrized:
        tensor = getattr(module, tensor_name).detach()
        tensor = Parameter(tensor, steps.original0.requires_grad) if steps._parameters else tensor
    else:
        raise ValueError(f"'{tensor_name}' is made from several tensors, so there is no one original to go back to")
    del module.parametrizations[tensor_name]
    module.__class__ = _class_with(base, tuple(module.parametrizations))
    if not module.parametrizations:
        del module.parametrizations
    _register(module, tensor_name, tensor)
    return module
