"""One overload of a user's op: its kernels, and the choice among them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from atenshim._core.derivative import is_recorded, record
from atenshim._core.overriding import has_dispatch, overriders, state
from atenshim._core.tensor import Tensor
from atenshim.c10 import Layout
from atenshim.library._schema import Schema
from atenshim.ops._namespace import OpOverload

Kernel = Callable[..., Any]

IMPLICIT, EXPLICIT = "CompositeImplicitAutograd", "CompositeExplicitAutograd"
_COMPOSITE_KEYS = (f"{EXPLICIT}NonFunctional", EXPLICIT, IMPLICIT)
# Kernels for other devices are accepted, so that a package which has them imports, and are never chosen.
_DEVICES = ("CPU", "Meta", "CUDA", "HIP", "XLA", "XPU", "MPS", "PrivateUse1")
_KEY = re.compile(
    f"(Sparse|SparseCsr|Autograd)?({'|'.join(_DEVICES)})|Autograd|Autocast(CPU|CUDA)?|{'|'.join(_COMPOSITE_KEYS)}"
)


def checked_key(key: str) -> str:
    if not _KEY.fullmatch(key):
        raise RuntimeError(
            f"could not parse dispatch key: {key}. Use CPU, SparseCPU, SparseCsrCPU, Meta, Autograd, {EXPLICIT} or "
            f"{IMPLICIT}."
        )
    return key


def device_key(device_type: str | None) -> str:
    """The dispatch key for a device type such as "cpu", which may also be a key already."""
    if device_type in (None, "default"):
        return EXPLICIT
    return next((key for key in _DEVICES if key.lower() == device_type), None) or checked_key(device_type)


def tensors_in(values: Iterable[Any]) -> list[Tensor]:
    found: list[Tensor] = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, list | tuple | dict):
            found += tensors_in(value.values() if isinstance(value, dict) else value)
    return found


def _backend_key(tensors: list[Tensor]) -> str:
    if any(tensor.is_meta for tensor in tensors):
        return "Meta"
    layouts = {tensor.layout for tensor in tensors} - {Layout.Strided}
    return "CPU" if not layouts else "SparseCPU" if layouts == {Layout.Sparse} else "SparseCsrCPU"


class Operator:
    """Kernels may come before the schema. Of those for one key, the latest counts."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.schema: Schema | None = None
        self.overload: OpOverload | None = None
        self.kernels: dict[str, list[Kernel]] = defaultdict(list)

    def defined_schema(self) -> Schema:
        if self.schema is None:
            raise RuntimeError(f"operator {self.name} does not exist; define it first")
        return self.schema

    def _kernel(self, *keys: str) -> Kernel | None:
        return next((kernels[-1] for key in keys if (kernels := self.kernels.get(key))), None)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.run(*self.defined_schema().bind(args, kwargs))

    def run(self, args: list[Any], kwargs: dict[str, Any]) -> Any:
        tensors = tensors_in((*args, *kwargs.values()))
        key, recorded = _backend_key(tensors), is_recorded(tensors)
        backend, autograd = self._kernel(key, *_COMPOSITE_KEYS), self._kernel("Autograd")
        # An Autograd kernel calls the op again from a Function's forward, where nothing is recorded.
        kernel = autograd if autograd is not None and (recorded or backend is None) else backend
        if kernel is None or (backend is None and getattr(kernel, "needs_backend", False)):
            present = ", ".join(key for key, kernels in self.kernels.items() if kernels) or "none"
            way_out = "register_fake" if key == "Meta" else "Library.impl"
            raise NotImplementedError(
                f"Could not run '{self.name}' with arguments from the '{key}' backend. Its kernels are: {present}. "
                f"Add one with {way_out}."
            )
        if kernel is not self._kernel(IMPLICIT) and kernel is not autograd:
            answer = self._offered(tensors, args, kwargs)
            if answer is not NotImplemented:
                return answer
        result = self.defined_schema().checked_result(kernel(*args, **kwargs))
        if recorded and kernel is not autograd and kernel is not self._kernel(IMPLICIT):
            self._refuse_backward(tensors, result)
        return result

    def _offered(self, tensors: list[Tensor], args: list[Any], kwargs: dict[str, Any]) -> Any:
        """The answer of the operands' `__torch_dispatch__`, which is how a wrapper subclass gets unwrapped."""
        dispatchers = overriders(tensors, has_dispatch) if state.dispatches else []
        for operand in dispatchers:
            answer = operand.__torch_dispatch__(self.overload, tuple(map(type, dispatchers)), tuple(args), kwargs)
            if answer is not NotImplemented:
                return answer
        return NotImplemented

    def _refuse_backward(self, inputs: list[Tensor], result: Any) -> None:
        """A result that was computed out of autograd's sight must not pass for a constant."""

        def backward(*_gradients: object) -> NoReturn:
            raise RuntimeError(
                f"backward reached {self.name}, which has no autograd formula. Add one with register_autograd, or "
                "detach() its inputs."
            )

        given = set(map(id, inputs))
        unseen = [output for output in tensors_in([result]) if not output.requires_grad and id(output) not in given]
        record("NotImplemented", inputs, unseen, backward)
