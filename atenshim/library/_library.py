"""Registering schemas and kernels."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from atenshim import ops
from atenshim.library._gradient import Formula
from atenshim.library._operator import IMPLICIT, Kernel, Operator, checked_key, device_key
from atenshim.library._schema import Schema
from atenshim.ops._namespace import NAMESPACES, OpNamespace, OpOverload, OpOverloadPacket

_OPERATORS: dict[str, Operator] = {}  # by "namespace::name.overload"
_DEFINING: set[str] = set()  # the namespaces that have a DEF library
_PERMANENT: dict[str, Library] = {}  # by namespace, for the calls that are given no library


def _operator(qualified_name: str) -> Operator:
    name = qualified_name.removesuffix(".default")
    return _OPERATORS.get(name) or _OPERATORS.setdefault(name, Operator(name))


def _qualified_name(op: Any) -> str:
    op = getattr(op, "_opoverload", op)  # a custom_op's
    name = op.name() if isinstance(op, OpOverload) else op
    if not isinstance(name, str) or name.count("::") != 1:
        raise ValueError(f"expected an op's overload, or a name of the form 'namespace::name', but got {op!r}")
    return name


def _namespace(name: str) -> OpNamespace:
    if name in ("aten", "prim"):
        raise NotImplementedError(f"the {name} namespace is closed: atenshim's own ops cannot be added to or replaced")
    if name not in NAMESPACES and (not name.isidentifier() or hasattr(ops, name)):
        raise ValueError(f"'{name}' cannot be a namespace: it is no identifier, or ops.{name} already means at::{name}")
    return NAMESPACES.setdefault(name, OpNamespace(name))


def _new_packet(namespace: str, name: str) -> OpOverloadPacket:
    def call_first_fit(*args: Any, **kwargs: Any) -> Any:
        refusals = []
        for overload in packet._overloads.values():
            operator = _operator(overload.name())
            try:
                bound = operator.defined_schema().bind(args, kwargs)
            except RuntimeError as refusal:
                refusals.append(str(refusal))
            else:
                return operator.run(*bound)
        raise RuntimeError("\n".join(refusals) or f"operator {namespace}::{name} does not exist any more")

    packet = OpOverloadPacket(namespace, name, call_first_fit)
    return packet


class Library:
    """A handle on a namespace. As in torch, what it registers lasts as long as it does, so keep it in a global.

    `kind` is "DEF" (the one owner of the namespace), "FRAGMENT" (defines more ops) or "IMPL" (kernels only).
    """

    def __init__(self, ns: str, kind: str, dispatch_key: str = "") -> None:
        if kind not in ("DEF", "FRAGMENT", "IMPL"):
            raise ValueError(f"Unsupported kind: {kind}. Use DEF, FRAGMENT or IMPL.")
        self.ns, self.kind, self.dispatch_key = ns, kind, dispatch_key and checked_key(dispatch_key)
        self._members, self._undo = vars(_namespace(ns)), ExitStack()
        weakref.finalize(self, self._undo.close).atexit = False
        if kind == "DEF":
            if ns in _DEFINING:
                raise RuntimeError(f"Only a single DEF library can register the namespace {ns}; use FRAGMENT for more")
            _DEFINING.add(ns)
            self._undo.callback(_DEFINING.remove, ns)

    def define(self, schema: str, alias_analysis: str = "", *, tags: object = ()) -> str:  # noqa: ARG002
        """Return the op's name. `alias_analysis` and `tags` advise torch's compilers, and change no result."""
        if self.kind == "IMPL":
            raise RuntimeError(f"an IMPL library cannot define {schema}; use a DEF or FRAGMENT one")
        parsed = Schema(schema, self.ns)
        name, overload = parsed.name.partition("::")[2], parsed.overload_name or "default"
        operator = _operator(f"{parsed.name}.{overload}")
        if operator.schema is not None:
            raise RuntimeError(f"Tried to register {parsed} multiple times; it is defined as {operator.schema}")
        packet = self._members.setdefault(name, _new_packet(self.ns, name))
        operator.overload = packet._add(overload, operator)
        operator.schema = operator.overload._schema = parsed
        self._undo.callback(_undefine, operator, self._members, name, overload)
        return name

    def impl(
        self, op_name: str | OpOverload, fn: Kernel, dispatch_key: str = "", *, allow_override: bool = True
    ) -> None:
        """Register a function as an op's kernel for one dispatch key."""
        if not callable(fn):
            raise TypeError(f"a kernel must be callable, but got {type(fn).__name__}")
        name = _qualified_name(f"{self.ns}::{op_name}" if isinstance(op_name, str) and "::" not in op_name else op_name)
        if not name.startswith(f"{self.ns}::"):
            raise RuntimeError(f"{name} is not in this library's namespace, {self.ns}")
        key = checked_key(dispatch_key or self.dispatch_key or IMPLICIT)
        kernels = _operator(name).kernels["Autograd" if key == "AutogradCPU" else key]
        if kernels and not allow_override:
            raise RuntimeError(f"{name} already has a kernel for {key}")
        kernels.append(fn)
        self._undo.callback(kernels.remove, fn)

    def _destroy(self) -> None:
        self._undo.close()

    def __repr__(self) -> str:
        return f"Library(kind={self.kind}, ns={self.ns}, dispatch_key={self.dispatch_key})"


def _undefine(operator: Operator, members: dict[str, Any], name: str, overload: str) -> None:
    operator.schema = None
    del members[name]._overloads[overload]
    if not members[name]._overloads:
        del members[name]


def _library_for(qualified_name: str, lib: Library | None) -> Library:
    namespace = qualified_name.partition("::")[0]
    return lib or _PERMANENT.get(namespace) or _PERMANENT.setdefault(namespace, Library(namespace, "FRAGMENT"))


def _now_or_as_decorator(register: Callable[[Kernel], object], func: Kernel | None) -> Any:
    def decorate(kernel: Kernel) -> Kernel:
        register(kernel)
        return kernel

    return decorate if func is None else decorate(func)


def define(qualname: str | Library, schema: str, *, lib: Library | None = None, tags: object = ()) -> Any:
    """`define("mylib::scale", "(Tensor x) -> Tensor")`; or `@define(lib, schema)`, on a composite kernel."""
    if isinstance(library := qualname, Library):
        return _now_or_as_decorator(lambda kernel: library.impl(library.define(schema), kernel), None)
    name = _qualified_name(qualname)
    if not schema.lstrip().startswith("("):
        raise ValueError(f"define() takes a schema without a name, such as '(Tensor x) -> Tensor', not '{schema}'")
    _library_for(name, lib).define(name + schema, tags=tags)
    return None


def impl(qualname: str | Library, types: str | Sequence[str], func: Any = None, *, lib: Library | None = None) -> Any:
    """Register a kernel for device types ("cpu", "default") or dispatch keys; or `@impl(lib, name, key)`."""
    if isinstance(library := qualname, Library):
        return _now_or_as_decorator(lambda kernel: library.impl(str(types), kernel, func or ""), None)
    return register_kernel(qualname, types, func, lib=lib)


def register_kernel(
    op: Any, device_types: str | Sequence[str] | None, func: Kernel | None = None, /, *, lib: Library | None = None
) -> Any:
    """Set the function that runs an op on the given device types. Also a decorator."""
    if hasattr(op, "_opoverload"):
        return op.register_kernel(device_types, func)
    name = _qualified_name(op)

    def register(kernel: Kernel) -> None:
        for device_type in [device_types] if isinstance(device_types, str | None) else device_types:
            _library_for(name, lib).impl(name, kernel, device_key(device_type))

    return _now_or_as_decorator(register, func)


def register_fake(
    op: Any, func: Kernel | None = None, /, *, lib: Library | None = None, allow_override: bool = True
) -> Any:
    """Register what the op does on meta tensors: return meta tensors of the right sizes and dtypes."""
    name, library = _qualified_name(op), lib or getattr(op, "_library", None)

    def register(kernel: Kernel) -> None:
        _operator(name).defined_schema()
        _library_for(name, library).impl(name, kernel, "Meta", allow_override=allow_override)

    return _now_or_as_decorator(register, func)


def register_autograd(
    op: Any,
    backward: Callable[..., Any],
    /,
    *,
    setup_context: Callable[..., None] | None = None,
    lib: Library | None = None,
) -> None:
    """`setup_context(ctx, inputs, output)` saves what `backward(ctx, *grads)` needs to give a gradient per input."""
    name = _qualified_name(op)
    formula = Formula(_operator(name), backward, setup_context)
    _library_for(name, lib or getattr(op, "_library", None)).impl(name, formula, "Autograd")
