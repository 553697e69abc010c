"""Declaring an op once. Its function, method, in-place, `out=` and ATen forms, stubs and docs row follow."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, cast, overload

from atenshim._core.derivative import is_recorded
from atenshim._core.diagnosis import diagnose
from atenshim._core.forms import in_place_form, metadata_form, write_out
from atenshim._core.old_signatures import with_old_signature
from atenshim._core.return_types import with_return_type
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import ignoring_float_errors
from atenshim.c10 import Layout, MemoryFormat, ScalarType

Function = TypeVar("Function", bound=Callable[..., Any])
Attribute = TypeVar("Attribute")

# NumPy's spellings, which torch's argument parser also takes.
_KEYWORD_ALIASES = {"axis": "dim", "keepdims": "keepdim"}


@dataclass(eq=False)
class Op:
    name: str
    strided: Callable[..., Any]  # the declared body
    is_function: bool = True
    is_method: bool = True
    inplace: bool | Literal["metadata"] = False
    aliases: Sequence[str] = ()
    overloads: Sequence[str] = ()
    elementwise: bool = False
    sparse: Callable[..., Any] | None = None
    write_through: Callable[..., Any] | None = None
    call: Callable[..., Any] = field(init=False)
    call_in_place: Callable[..., Any] | None = field(init=False, default=None)

    def spellings(self) -> dict[str, Callable[..., Any]]:
        names = (self.name, *self.aliases)
        in_place = {f"{name}_": self.call_in_place for name in names if self.call_in_place is not None}
        return dict.fromkeys(names, self.call) | in_place


OPS: dict[str, Op] = {}
ATTACHED: dict[str, Any] = {}
EXPORTED: dict[str, Any] = {}

# Turns another library's array into a Tensor, and returns anything else as it is. The interop ops set it.
adopt_operand: Callable[[object], object] = lambda arg: arg  # noqa: E731


def declaration_of(function: Callable[..., Any]) -> Op:
    return OPS[function.__name__]


def has_sparse(args: Sequence[object]) -> bool:
    for arg in args:
        if isinstance(arg, Tensor):
            if arg._sparse is not None:
                return True
        elif type(arg) in (list, tuple) and arg and type(arg[0]) is not int and has_sparse(arg):  # type: ignore[index,arg-type]
            return True
    return False


def _dispatcher(declared: Op) -> Callable[..., Any]:
    strided = declared.strided

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            if kwargs:
                return call_with_keywords(args, dict(kwargs))
            if declared.sparse is not None and has_sparse(args):
                return ignoring_float_errors().run(declared.sparse, *args)
            return ignoring_float_errors().run(strided, *args)
        except Exception as error:  # looking for foreign or wrong operands only now keeps the usual call quick
            adopted = [adopt_operand(arg) for arg in args] if isinstance(error, TypeError | AttributeError) else args
            if all(map(operator.is_, adopted, args)):
                diagnose(declared.name, strided, args, kwargs, error)
                raise
        return call(*adopted, **kwargs)

    def call_with_keywords(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        out = kwargs.pop("out", None)
        if "axis" in kwargs or "keepdims" in kwargs:
            own = strided.__code__.co_varnames[: strided.__code__.co_argcount]
            kwargs = {key if key in own else _KEYWORD_ALIASES.get(key, key): arg for key, arg in kwargs.items()}
        operands = (*args, *kwargs.values())
        if out is not None and is_recorded((*operands, out)):
            raise RuntimeError(
                f"{declared.name}(): functions with out=... arguments don't support automatic differentiation, "
                "but one of the arguments requires grad."
            )
        body = declared.sparse if declared.sparse is not None and has_sparse(operands) else strided
        result = ignoring_float_errors().run(body, *args, **kwargs)
        return result if out is None else write_out(declared.name, result, out)

    return call


def register(declared: Op, shortcut: Callable[[Callable[..., Any]], Callable[..., Any]] | None = None) -> Op:
    """Derive the op's forms and attach its methods. A `shortcut` wraps the general call with a quicker common case."""
    if declared.name in OPS:
        raise ValueError(f"op {declared.name} is declared twice")
    OPS[declared.name] = declared
    call = with_return_type(declared.name, with_old_signature(declared.name, _dispatcher(declared)))
    declared.call = functools.wraps(declared.strided)(call if shortcut is None else shortcut(call))
    declared.call.__name__ = declared.call.__qualname__ = declared.name
    if declared.inplace:
        derive = metadata_form if declared.inplace == "metadata" else in_place_form
        declared.call_in_place = with_old_signature(declared.name, derive(declared))
        declared.call_in_place.__name__ = declared.call_in_place.__qualname__ = f"{declared.name}_"
    if declared.is_method:
        for name, form in declared.spellings().items():
            setattr(Tensor, name, form)
    return declared


class _Declarer:
    """A decorator, used bare or with options.

    name: where the def cannot have it.
    inplace: also derive `name_`; "metadata" for one that changes the shape and not the data, like `t_`.
    aliases: other names, separated by spaces.
    overloads: ATen's overload names, where they are not just `default` and `out`.
    elementwise: each result cell depends on the same cell of the tensor arguments alone, which gives the op
        every sparse layout for free.
    """

    def __init__(self, is_function: bool, is_method: bool) -> None:
        self.is_function, self.is_method = is_function, is_method

    @overload
    def __call__(self, body: Function, /) -> Function: ...
    @overload
    def __call__(
        self,
        /,
        *,
        name: str | None = None,
        inplace: bool | Literal["metadata"] = False,
        aliases: str = "",
        overloads: str = "",
        elementwise: bool = False,
    ) -> Callable[[Function], Function]: ...
    def __call__(
        self,
        body: Callable[..., Any] | None = None,
        /,
        *,
        name: str | None = None,
        inplace: bool | Literal["metadata"] = False,
        aliases: str = "",
        overloads: str = "",
        elementwise: bool = False,
    ) -> Any:
        def declare(body: Function) -> Function:
            options = (self.is_function, self.is_method, inplace, aliases.split(), overloads.split(), elementwise)
            return cast(Function, register(Op(name or body.__name__, body, *options)).call)

        return declare if body is None else declare(body)


op = _Declarer(is_function=True, is_method=True)  # atenshim.name(x) and x.name()
function = _Declarer(is_function=True, is_method=False)
method = _Declarer(is_function=False, is_method=True)
aten = _Declarer(is_function=False, is_method=False)  # ops.aten only, and namespaces such as linalg that import it


def sparse_kernel(declared: Callable[..., Any] | str) -> Callable[[Function], Function]:
    """Run the decorated function instead of the body of an op, or op name, when any tensor argument is sparse."""

    def install(kernel: Function) -> Function:
        (OPS[declared] if isinstance(declared, str) else declaration_of(declared)).sparse = kernel
        return kernel

    return install


def writes_through(declared: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give an op's in-place form a way that skips the temporary, for strided tensors when nothing is recorded.

    The decorated function takes the op's arguments and writes to `writable_array(input)`, or declines by
    returning NotImplemented.
    """

    def install(kernel: Function) -> Function:
        declaration_of(declared).write_through = kernel
        return kernel

    return install


def attach(plain: Function) -> Function:
    """Put a plain method on Tensor: for Python's protocols and the like, which are not ATen ops."""
    attach_as(plain.__name__, plain)
    return plain


def attach_property(getter: Function) -> Function:
    attach_as(getter.__name__, property(getter))
    return getter


def attach_as(name: str, attribute: object) -> None:
    ATTACHED[name] = attribute
    setattr(Tensor, name, attribute)


def export(value: Attribute) -> Attribute:
    """Put a function or class that is not an ATen op, such as `manual_seed`, at the package's top level."""
    EXPORTED[cast(Any, value).__name__] = value
    return value


def top_level_names() -> dict[str, Any]:
    """What `atenshim.name` means, for each dtype, layout, op and export."""
    names: dict[str, Any] = {}
    for dtype in list(ScalarType)[: ScalarType.Undefined.value]:
        names |= dict.fromkeys((dtype.row.python_name, *dtype.row.aliases), dtype)
    names |= {layout.row.python_name: layout for layout in Layout if layout is not Layout.NumOptions}
    names |= {repr(memory_format).removeprefix("torch."): memory_format for memory_format in MemoryFormat}
    for declared in OPS.values():
        if declared.is_function:
            names |= declared.spellings()
    return names | EXPORTED
