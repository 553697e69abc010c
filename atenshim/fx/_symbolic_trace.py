"""Running a function on proxies.

PyG has its own `Tracer.trace`, which takes the private names below from this module.
"""

from __future__ import annotations

import builtins
import functools
import inspect
import itertools
import math
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from types import FunctionType as FunctionType
from types import ModuleType
from typing import Any

from atenshim._core.tensor import Tensor
from atenshim._missing import stand_in
from atenshim.fx.graph import Graph
from atenshim.fx.graph_module import GraphModule
from atenshim.fx.node import Node, map_aggregate
from atenshim.fx.proxy import Proxy, record_call
from atenshim.nn import Module, Parameter, Sequential

ScriptObject = stand_in("torch", "ScriptObject")
_orig_module_call, _orig_module_getattr = Module.__call__, Module.__getattr__
_wrapped: dict[tuple[int, str], dict[str, Any]] = {}  # the globals in which `wrap` was given each name


def compatibility(is_backward_compatible: bool) -> Callable[[Any], Any]:  # noqa: ARG001 - a note for torch's manual
    """A decorator that leaves its function as it is."""
    return lambda function: function


def wrap(fn_or_name: str | Callable[..., Any]) -> Any:
    """Record calls of this global function whole, without tracing into it. Call it at the top level of a module."""
    caller = sys._getframe(1)
    if caller.f_code.co_name != "<module>":
        raise NotImplementedError("wrap() works only in a module's own scope, outside any function")
    name = fn_or_name if isinstance(fn_or_name, str) else fn_or_name.__name__
    _wrapped[id(caller.f_globals), name] = caller.f_globals
    return fn_or_name


class _Patcher(ExitStack):
    """Replaces methods and globals until it exits."""

    def patch_method(self, cls: type, name: str, new_fn: Any, deduplicate: bool = True) -> None:  # noqa: ARG002 - patches undo in order
        if name in vars(cls):
            self.callback(setattr, cls, name, vars(cls)[name])
        else:
            self.callback(delattr, cls, name)
        setattr(cls, name, new_fn)

    def record_calls(self, namespace: dict[str, Any], name: str) -> None:
        if name in namespace:
            function = namespace[name]
            self.callback(namespace.__setitem__, name, function)
        else:
            function = getattr(builtins, name)
            self.callback(namespace.pop, name)
        namespace[name] = functools.wraps(function)(lambda *args, **kwargs: record_call(function, args, kwargs))


def _patch_wrapped_functions(patcher: _Patcher) -> None:
    for (_, name), namespace in _wrapped.items():
        patcher.record_calls(namespace, name)


def _autowrap_check(patcher: _Patcher, frame_dict: dict[str, Any], function_ids: set[int]) -> None:
    for name in [name for name, value in frame_dict.items() if id(value) in function_ids]:
        patcher.record_calls(frame_dict, name)


class Tracer:
    """Calls of leaf modules, of `autowrap_functions` and of the functions of `autowrap_modules` are recorded whole."""

    root: Module
    graph: Graph
    submodule_paths: Any
    tensor_attrs: dict[Any, str]

    def __init__(
        self, autowrap_modules: Iterable[ModuleType] = (math,), autowrap_functions: Iterable[Callable[..., Any]] = ()
    ) -> None:
        self._autowrap_search = list(autowrap_modules)
        members = (value for module in self._autowrap_search for name, value in vars(module).items() if name[0] != "_")
        self._autowrap_function_ids = set(map(id, (*filter(callable, members), *autowrap_functions)))

    def is_leaf_module(self, m: Module, module_qualified_name: str) -> bool:  # noqa: ARG002 - for overrides
        """By default the layers of `nn`, but not Sequential."""
        return type(m).__module__.startswith("atenshim.nn") and not isinstance(m, Sequential)

    def path_of_module(self, mod: Module) -> str:
        """The dotted name of a submodule of the root."""
        if mod not in self.submodule_paths:
            raise NameError(f"a {type(mod).__name__} is called that is not a submodule of the traced module")
        return self.submodule_paths[mod]  # type: ignore[no-any-return]

    def create_node(self, kind: str, *args: Any, **kwargs: Any) -> Node:
        """Add a node to the graph, as `Graph.create_node` does."""
        return self.graph.create_node(kind, *args, **kwargs)

    def create_proxy(
        self, kind: str, target: Any, args: Any, kwargs: Any, name: str | None = None, type_expr: Any = None
    ) -> Proxy:
        """Add a node whose arguments may hold proxies and tensors, and return its proxy."""
        return Proxy(self.create_node(kind, target, *self.create_arg((args, kwargs)), name, type_expr), self)

    def create_arg(self, a: Any) -> Any:
        """`a` with a node in place of each proxy, tensor and module."""

        def as_node(leaf: Any) -> Any:
            if isinstance(leaf, Tensor | Module):
                name = self.path_of_module(leaf) if isinstance(leaf, Module) else self._path_of_tensor(leaf)
                return self.create_node("get_attr", name)
            return leaf.node if isinstance(leaf, Proxy) else leaf

        return map_aggregate(a, as_node)

    def _path_of_tensor(self, tensor: Tensor) -> str:
        """One that the root does not hold becomes an attribute of it."""
        for name, member in (*self.root.named_parameters(), *self.root.named_buffers()):
            if member is tensor:
                return name
        if tensor not in self.tensor_attrs:
            names = (f"_tensor_constant{number}" for number in itertools.count())
            self.tensor_attrs[tensor] = name = next(name for name in names if not hasattr(self.root, name))
            setattr(self.root, name, tensor)
        return self.tensor_attrs[tensor]

    def getattr(self, attr: str, attr_val: Any, parameter_proxy_cache: dict[str, Proxy]) -> Any:  # noqa: ARG002 - for overrides
        """What the traced code gets for a module's attribute: a proxy, if it is a parameter."""
        if not isinstance(attr_val, Parameter):
            return attr_val
        if (name := self._path_of_tensor(attr_val)) not in parameter_proxy_cache:
            parameter_proxy_cache[name] = self.create_proxy("get_attr", name, (), {})
        return parameter_proxy_cache[name]

    def call_module(self, m: Module, forward: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Record the call of a leaf module, or trace through `forward`."""
        if self.is_leaf_module(m, path := self.path_of_module(m)):
            return self.create_proxy("call_module", path, args, kwargs)
        return forward(*args, **kwargs)

    def create_args_for_root(
        self, root_fn: Callable[..., Any], is_module: bool, concrete_args: dict[str, Any] | None = None
    ) -> tuple[Callable[..., Any], list[Any]]:
        """A function, and the arguments with which it calls `root_fn` on a proxy for each parameter."""
        args, kwargs, fixed = [self.root] * is_module, {}, concrete_args or {}
        for name, parameter in list(inspect.signature(root_fn).parameters.items())[is_module:]:
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue  # traced as empty, so the graph takes no such arguments
            default = () if parameter.default is parameter.empty else (parameter.default,)
            annotation = None if parameter.annotation is parameter.empty else parameter.annotation
            value: Any = self.create_proxy("placeholder", name, default, {}, type_expr=annotation)
            if name in fixed:
                if isinstance(fixed[name], bool | int | float | str | None):
                    record_call(_require_traced_value, (name, value, fixed[name]), {})
                value = fixed[name]
            if parameter.kind is parameter.KEYWORD_ONLY:
                kwargs[name] = value
            else:
                args.append(value)
        return functools.update_wrapper(functools.partial(root_fn, **kwargs), root_fn), args

    def trace(self, root: Callable[..., Any], concrete_args: dict[str, Any] | None = None) -> Graph:
        """The graph of a module's `forward`, or of a function. `concrete_args` fixes parameters by name."""
        self.root, function = (root, type(root).forward) if isinstance(root, Module) else (Module(), root)
        self.graph, self.submodule_paths = Graph(), {module: name for name, module in self.root.named_modules()}
        self.tensor_attrs = {
            value: f"{path}.{name}".lstrip(".")
            for module, path in self.submodule_paths.items()
            for name, value in vars(module).items()
            if isinstance(value, Tensor)
        }
        call, args = self.create_args_for_root(function, self.root is root, concrete_args)
        parameters: dict[str, Proxy] = {}

        def get_member(module: Module, name: str) -> Any:
            return self.getattr(name, _orig_module_getattr(module, name), parameters)

        def call_module(module: Module, /, *args: Any, **kwargs: Any) -> Any:
            _autowrap_check(patcher, getattr(module.forward, "__globals__", {}), self._autowrap_function_ids)
            return self.call_module(module, functools.partial(_orig_module_call, module), args, kwargs)

        with _Patcher() as patcher:
            patcher.patch_method(Module, "__getattr__", get_member)
            patcher.patch_method(Module, "__call__", call_module)
            _patch_wrapped_functions(patcher)
            for namespace in (getattr(function, "__globals__", {}), *map(vars, self._autowrap_search)):
                _autowrap_check(patcher, namespace, self._autowrap_function_ids)
            self.graph.output(self.create_arg(call(*args)), inspect.get_annotations(function).get("return"))
        return self.graph


def _require_traced_value(name: str, given: object, traced: object) -> None:
    if given != traced:
        raise AssertionError(f"the graph was traced with {name}={traced!r}, but is given {given!r}")


def symbolic_trace(root: Callable[..., Any], concrete_args: dict[str, Any] | None = None) -> GraphModule:
    """A module that computes what `root` does, by the graph that tracing it gives."""
    tracer = Tracer()
    graph = tracer.trace(root, concrete_args)
    return GraphModule(tracer.root, graph, type(root).__name__ if isinstance(root, Module) else root.__name__)
