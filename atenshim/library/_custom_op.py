"""An op made of one annotated function."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from atenshim._core.grad_mode import no_grad
from atenshim.library._inference import infer_schema
from atenshim.library._library import Library, register_autograd, register_fake, register_kernel
from atenshim.library._operator import Kernel, tensors_in
from atenshim.ops._namespace import NAMESPACES

DeviceTypes = str | Sequence[str] | None

_CUSTOM_OPS: dict[str, CustomOpDef] = {}


class CustomOpDef:
    """Its kernels are opaque to autograd, and may not return their inputs or views of them."""

    _library: Library

    def __init__(self, qualified_name: str, schema: str) -> None:
        namespace, separator, name = qualified_name.partition("::")
        if not separator:
            raise ValueError(f"a custom op needs a name of the form 'namespace::name', not {qualified_name!r}")
        if qualified_name in _CUSTOM_OPS:  # a notebook cell is run again
            _CUSTOM_OPS.pop(qualified_name)._library._destroy()
        self._library = Library(namespace, "FRAGMENT")
        self._library.define(name + schema)
        name, _, overload = name.partition(".")
        self._opoverload = getattr(getattr(NAMESPACES[namespace], name), overload or "default")
        self._schema = self._opoverload._schema
        _CUSTOM_OPS[qualified_name] = self
        self.register_fake(self._missing_fake)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._opoverload(*args, **kwargs)

    def _missing_fake(self, /, *_args: Any, **_kwargs: Any) -> None:
        if self._schema.returns:
            raise RuntimeError(f"{self} has no fake impl for meta tensors; add one with register_fake")

    def _opaque(self, kernel: Kernel) -> Kernel:
        def run(*args: Any, **kwargs: Any) -> Any:
            with no_grad():
                result = kernel(*args, **kwargs)
            values = (*args, *kwargs.values())
            written = (
                value for value, argument in zip(values, self._schema.arguments, strict=True) if argument.is_write
            )
            for tensor in tensors_in(written):
                tensor._count_write()
            memories = [tensor._shared_version() for tensor in tensors_in(values)]
            for output in tensors_in([result]):
                if output._shared_version() in memories:
                    raise RuntimeError(f"a result of {self} shares memory with an input or another result; clone() it")
                memories.append(output._shared_version())
            return result

        return run

    def register_kernel(self, device_types: DeviceTypes, fn: Kernel | None = None, /) -> Any:
        """Set the function that runs the op on the given device types. Also a decorator."""

        def register(kernel: Kernel) -> Kernel:
            register_kernel(self._opoverload, device_types, self._opaque(kernel), lib=self._library)
            return kernel

        return register if fn is None else register(fn)

    def register_fake(self, fn: Kernel, /) -> Kernel:
        """Set the function that gives the op's results for meta tensors."""
        register_fake(self, fn)
        return fn

    def register_autograd(
        self, backward: Callable[..., Any], /, *, setup_context: Callable[..., None] | None = None
    ) -> None:
        """Set the op's backward function, and the one that saves what it needs."""
        register_autograd(self, backward, setup_context=setup_context)

    def __repr__(self) -> str:
        return f"<CustomOpDef({self._schema.name})>"


def custom_op(
    name: str,
    fn: Kernel | None = None,
    /,
    *,
    mutates_args: str | Iterable[str],
    device_types: DeviceTypes = None,
    schema: str | None = None,
    tags: object = None,  # noqa: ARG001 - they advise torch's compilers, and change no result
) -> Any:
    """Define `namespace::name` with `fn` as its kernel. The schema comes from the annotations unless it is given."""

    def declare(kernel: Kernel) -> CustomOpDef:
        definition = CustomOpDef(name, schema or infer_schema(kernel, mutates_args=mutates_args))
        written = {argument.name for argument in definition._schema.arguments if argument.is_write}
        if schema and written != set(mutates_args):
            raise ValueError(f"the schema {schema} writes to {sorted(written)}, but mutates_args is {mutates_args}")
        definition.register_kernel(device_types, kernel)
        return definition

    return declare if fn is None else declare(fn)
