"""The one way in. Every function, method, operator, in-place and `out=` form of every op is a `Form`'s entry."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import Any, TypeVar, cast

from atenshim._core.diagnosis import diagnose
from atenshim._core.old_signatures import in_current_order
from atenshim._core.out import call_with_out
from atenshim._core.overriding import (
    DECLINED,
    has_dispatch,
    has_torch_function_type,
    modes_anywhere,
    offer,
    operands_of,
    overriders,
    state,
)
from atenshim._core.parameters import TENSOR, VALUE, Parameters, refusal
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import FLOAT_ERRORS, IGNORED, ignoring_float_errors_in
from atenshim.c10 import TensorOptions

Function = TypeVar("Function", bound=Callable[..., Any])

# NumPy's spellings, which torch's argument parser also takes.
_KEYWORD_ALIASES = {"axis": "dim", "keepdims": "keepdim", "x": "input", "a": "input", "x1": "input", "x2": "other"}


def has_sparse(args: Iterable[object]) -> bool:
    for arg in args:
        if isinstance(arg, Tensor):
            if arg._sparse is not None:
                return True
        elif type(arg) in (list, tuple) and arg and type(arg[0]) is not int and has_sparse(arg):  # type: ignore[index,arg-type]
            return True
    return False


class Form:
    """One way to call an op.

    like: the function whose signature it has.
    strided, sparse: what runs once the arguments are known to be right; the second if any tensor is sparse.
    decomposed: what runs for an operand with `__torch_dispatch__`, if the form is not an ATen op itself.
    is_operator: an operand of a wrong type makes it return NotImplemented.
    """

    # Turns another library's array into a Tensor, and returns anything else as it is. `_interop` sets it.
    adopt: Callable[[Any], Any]

    def __init__(
        self,
        name: str,
        like: Callable[..., Any],
        strided: Callable[..., Any],
        sparse: Callable[..., Any],
        *,
        decomposed: Callable[..., Any] | None = None,
        takes_out: bool = False,
        is_operator: bool = False,
    ) -> None:
        self.name, self.strided, self.sparse, self.decomposed = name, strided, sparse, decomposed
        self.takes_out, self.is_operator = takes_out, is_operator
        # Tried first on strided operands without keywords, before NumPy's warnings are silenced. None declines.
        self.usual: Callable[..., Any] | None = None
        self.parameters = Parameters(like, writes_first=name.endswith("_") and not is_operator)
        self.entry = entry = self._entry()
        self.offered = entry  # the `func` that `__torch_function__` is given
        # `inspect` follows `__wrapped__` to the first `__signature__`, so none is built until it is asked for.
        self.__wrapped__, entry.__wrapped__ = like, self  # type: ignore[attr-defined]
        entry.__name__ = entry.__qualname__ = name
        entry.__module__, entry.__doc__ = like.__module__, like.__doc__
        entry.__annotations__ = like.__annotations__

    def _entry(self) -> Callable[..., Any]:
        strided, sparse, general = self.strided, self.sparse, self.__call__
        chain, are_plain = self.parameters.chain(), self.parameters.are_plain

        def entry(*args: Any, **kwargs: Any) -> Any:
            kernel, later = strided, chain
            for arg in args:
                accepted, later = later
                look = accepted[type(arg)]
                if look is TENSOR:
                    if arg._sparse is not None:
                        kernel = sparse
                elif look is not VALUE and not look(arg):
                    return general(*args, **kwargs)
            if kwargs or modes_anywhere:
                if modes_anywhere or not are_plain(kwargs):
                    return general(*args, **kwargs)
                if "out" in kwargs:
                    kernel = partial(call_with_out, self.name, self.parameters, kernel)
            outer = None
            try:
                if self.usual and kernel is strided and not kwargs and (result := self.usual(*args)) is not None:
                    return result
                if FLOAT_ERRORS.get(None) is not IGNORED:
                    outer = FLOAT_ERRORS.set(IGNORED)
                return kernel(*args, **kwargs) if kwargs else kernel(*args)
            except Exception as error:
                diagnose(self.name, self._named(args, kwargs), error)
                raise
            finally:
                if outer is not None:
                    FLOAT_ERRORS.reset(outer)

        return entry

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """The entry's long way, for a call with anything but plain arguments."""
        try:
            if (result := offer(self.offered, operands_of(args, kwargs), args, kwargs)) is not DECLINED:
                return result
        except TypeError:
            if self.is_operator:
                return NotImplemented
            raise
        args, kwargs = self.respelled(args, kwargs)
        out = kwargs.pop("out", None) if self.takes_out else None
        args, kwargs = self._adopted(args, kwargs)
        for name, arg in self._named(args, kwargs):
            if (accepted := self.parameters.by_name.get(name)) is not None and not accepted.allows(arg):
                if self.is_operator:
                    return NotImplemented
                raise refusal(self.name, name.lstrip("*"), accepted, arg)
        if state.dispatches and (dispatchers := overriders(operands_of((*args, out), kwargs), has_dispatch)):
            result = import_module("atenshim.ops._dispatching").dispatch(self, dispatchers, args, kwargs, out)
            if result is not DECLINED:
                return result
        kernel = self.sparse if has_sparse((*args, *kwargs.values())) else self.strided
        if out is not None:
            kernel = partial(call_with_out, self.name, self.parameters, kernel, out=out)
        try:
            return ignoring_float_errors_in(kernel, *args, **kwargs)
        except Exception as error:
            diagnose(self.name, self._named(args, kwargs), error)
            raise

    def respelled(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        own, positional = self.parameters.by_name, self.parameters.positional
        if self.parameters.is_factory and args and isinstance(args[-1], TensorOptions):  # as C++ passes them
            args, kwargs = args[:-1], args[-1].keywords() | kwargs
        if self.parameters.rest is None and len(args) > len(positional):
            args, kwargs = in_current_order(self.name, args, kwargs)
            if len(args) > len(positional):
                keywords = ", ".join(name for name in own if name not in positional)
                raise TypeError(
                    f"{self.name}() takes at most {len(positional)} positional arguments, not {len(args)}"
                    + (keywords and f"; pass {keywords} by keyword")
                )
        renamed = {key if key in own else _KEYWORD_ALIASES.get(key, key): arg for key, arg in kwargs.items()}
        if len(renamed) < len(kwargs):
            raise TypeError(f"{self.name}() got one argument under two names, among {', '.join(kwargs)}")
        if not self.parameters.takes_any_keyword:
            for given, key in zip(kwargs, renamed, strict=True):
                if key not in own and not (key == "out" and self.takes_out):
                    raise TypeError(f"{self.name}() got an unexpected keyword argument '{given}'")
        return args, renamed

    def _adopted(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        by_name = self.parameters.by_name
        values = [
            by_name[name].adopting(arg, Form.adopt) if name in by_name else arg
            for name, arg in self._named(args, kwargs)
        ]
        return tuple(values[: len(args)]), dict(zip(kwargs, values[len(args) :], strict=True))

    def _named(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[tuple[str, Any]]:
        return [*((self.parameters.name_at(place) or "", arg) for place, arg in enumerate(args)), *kwargs.items()]

    @property
    def __signature__(self) -> inspect.Signature:
        signature = inspect.signature(self.__wrapped__)
        parameters = list(signature.parameters.values())
        is_writable = not str(signature.return_annotation).startswith(_WITHOUT_OUT)
        if self.takes_out and is_writable and "out" not in signature.parameters:
            annotation = "Tensor | Sequence[Tensor] | None"
            parameters.append(
                inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            )
        return signature.replace(parameters=sorted(parameters, key=lambda parameter: parameter.kind))


_WITHOUT_OUT = ("bool", "int", "ScalarType", "None")


def overridable(function: Function) -> Function:
    """Offer the calls of a function that is not an op, such as those of `nn.functional`, to `__torch_function__`."""

    def entry(*args: Any, **kwargs: Any) -> Any:
        for arg in (*args, *kwargs.values()) if kwargs else args:
            if type(arg) not in _PLAIN_TYPES and _may_override(arg):
                break
        else:
            if not modes_anywhere:
                return function(*args, **kwargs) if kwargs else function(*args)
        result = offer(entry, operands_of(args, kwargs), args, kwargs)
        return function(*args, **kwargs) if result is DECLINED else result

    return cast(Function, functools.wraps(function)(entry))


_PLAIN_TYPES = {Tensor, bool, int, float, str, slice, type(None), type(...)}


def _may_override(arg: object) -> bool:
    if not isinstance(arg, (tuple, list)):
        return has_torch_function_type(type(arg))
    return not _PLAIN_TYPES.issuperset(map(type, arg)) and any(map(has_torch_function_type, set(map(type, arg))))
