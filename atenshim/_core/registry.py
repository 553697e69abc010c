"""Declaring an op once. Its function, method, in-place, `out=` and ATen forms, stubs and docs row follow."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, Literal, TypeVar, cast, overload

from atenshim._core.entry import Form, overridable
from atenshim._core.in_place import in_place_kernel, metadata_kernel
from atenshim._core.return_types import with_return_type
from atenshim._core.tensor import Tensor
from atenshim.c10 import Layout, MemoryFormat, ScalarType

Function = TypeVar("Function", bound=Callable[..., Any])
Attribute = TypeVar("Attribute")

PICKS = "picks"  # a `keeps_zero`: each cell of the result is that of one operand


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
    keeps_zero: bool | str = False
    sparse: Callable[..., Any] | None = None
    write_through: Callable[..., Any] | None = None
    saves_input: bool = True  # or its in-place form need not keep the old value for backward
    form: Form = field(init=False)
    in_place_form: Form | None = field(init=False, default=None)

    @property
    def call(self) -> Callable[..., Any]:
        return self.form.entry

    @property
    def call_in_place(self) -> Callable[..., Any] | None:
        return self.in_place_form and self.in_place_form.entry

    def on_sparse(self, *args: Any, **kwargs: Any) -> Any:
        """Without a sparse kernel the body runs, which serves for a composite of ops that have one."""
        return (self.sparse or self.strided)(*args, **kwargs)

    def spellings(self) -> dict[str, Callable[..., Any]]:
        names = (self.name, *self.aliases)
        in_place = {f"{name}_": self.call_in_place for name in names if self.call_in_place is not None}
        return dict.fromkeys(names, self.call) | in_place


OPS: dict[str, Op] = {}
ATTACHED: dict[str, Any] = {}
EXPORTED: dict[str, Any] = {}
HOMES: dict[int, str] = {}  # by id: the module that defines something that goes by a public one's name


def declaration_of(function: Callable[..., Any]) -> Op:
    return OPS[function.__name__]


def documented(shared: Function, doc: str) -> Function:
    """Give a docstring to one of the functions that a table's rows make from a single `def`."""
    shared.__doc__ = doc
    return shared


def register(declared: Op) -> Op:
    """Derive the op's forms and attach its methods."""
    name, body = declared.name, declared.strided
    if name in OPS:
        raise ValueError(f"op {name} is declared twice")
    OPS[name] = declared
    strided, sparse = with_return_type(name, body), with_return_type(name, declared.on_sparse)
    declared.form = Form(name, body, strided, sparse, takes_out=not name.endswith("_"))
    if declared.inplace == "metadata":
        declared.in_place_form = Form(f"{name}_", body, metadata_kernel(strided), metadata_kernel(sparse))
    elif declared.inplace:
        kernels = in_place_kernel(declared, strided, True), in_place_kernel(declared, sparse, False)
        declared.in_place_form = Form(f"{name}_", body, *kernels)
    if declared.call_in_place is not None:
        summary = (body.__doc__ or "").partition("\n")[0]
        declared.call_in_place.__doc__ = f"The in-place form of `{name}`, which returns its input.\n\n{summary}"
    for spelling, entry in declared.spellings().items():
        if declared.is_method:
            setattr(Tensor, spelling, entry)
        if declared.is_function or declared.is_method:
            _name_for_pickle(entry, "atenshim", entry.__name__ if declared.is_function else f"Tensor.{entry.__name__}")
    return declared


def _name_for_pickle(value: Any, module: str, qualified_name: str) -> None:
    """Pickles name what they hold by these two attributes, so they must give a place that will not move."""
    HOMES.setdefault(id(value), value.__module__)
    value.__module__, value.__qualname__ = module, qualified_name


def publish(namespace: dict[str, Any], overridable_functions: bool = False) -> None:
    """Give what a public module has imported from private ones that module's name. Pass it the module's `globals()`."""
    module = namespace["__name__"]
    for name, value in namespace.items():
        is_ours = isinstance(value, FunctionType | type) and value.__module__.startswith("atenshim.")
        if name[0] != "_" and is_ours and "._" in value.__module__ and value.__module__ not in _SHARED_HELPERS:
            if overridable_functions and not hasattr(value, "__wrapped__"):
                home, value = vars(sys.modules[value.__module__]), overridable(value)
                namespace[name] = home[value.__name__] = value  # older pickles look for it at home
            _name_for_pickle(value, module, name)


_SHARED_HELPERS = ("atenshim._missing", __name__)


class _Declarer:
    """A decorator, used bare or with options.

    name: where the def cannot have it.
    inplace: also derive `name_`; "metadata" for one that changes the shape and not the data, like `t_`.
    aliases: other names, separated by spaces.
    overloads: ATen's overload names, where they are not just `default` and `out`.
    elementwise: each result cell depends on the same cell of the tensor arguments alone, which gives the op
        every sparse layout for free.
    keeps_zero: for an elementwise op, True if its input alone maps zero to zero. With several tensors, it says when
        a zero result passes no gradient to the others: by the operands that must be zero for that ("a+b c" is a and
        b, or c), or by PICKS. Otherwise a strided operand that needs a gradient makes the result strided.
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
        keeps_zero: bool | str = False,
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
        keeps_zero: bool | str = False,
    ) -> Any:
        def declare(body: Function) -> Function:
            options = (self.is_function, self.is_method, inplace, aliases.split(), overloads.split(), elementwise)
            return cast(Function, register(Op(name or body.__name__, body, *options, keeps_zero)).call)

        return declare if body is None else declare(body)


op = _Declarer(is_function=True, is_method=True)  # atenshim.name(x) and x.name()
function = _Declarer(is_function=True, is_method=False)
method = _Declarer(is_function=False, is_method=True)
aten = _Declarer(is_function=False, is_method=False)  # ops.aten only, and namespaces such as linalg that import it


def sparse_kernel(declared: Callable[..., Any] | str) -> Callable[[Function], Function]:
    """Run the decorated function instead of the body of an op, or op name, when any tensor argument is sparse."""

    def install(kernel: Function) -> Function:
        target = OPS[declared] if isinstance(declared, str) else declaration_of(declared)
        if target.sparse is not None:
            raise ValueError(f"op {target.name} has a sparse kernel already")
        target.sparse = kernel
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
    if isinstance(attribute, FunctionType) and id(attribute) not in HOMES:
        _name_for_pickle(attribute, "atenshim", f"Tensor.{name}")
    ATTACHED[name] = attribute
    setattr(Tensor, name, attribute)


def export(value: Attribute) -> Attribute:
    """Put a function or class that is not an ATen op, such as `manual_seed`, at the package's top level."""
    name = cast(Any, value).__name__
    EXPORTED[name] = value
    _name_for_pickle(value, "atenshim", name)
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
