"""What a program gets for a torch name that atenshim lacks: a stand-in if it is import-only, and else an error."""

from __future__ import annotations

import sys
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from atenshim._import_only import ANSWERS, REFUSED

_SUBJECTS = {name: subject for subject, names in REFUSED.items() for name in names}
_NAMES = {*_SUBJECTS, *ANSWERS}
_MODULES = {name[:end] for name in _NAMES for end, letter in enumerate(name) if letter == "."}
# For the names of these subjects that the table does not list.
_MARKERS = {
    "compilation and export": ("compile", "dynamo", "inductor", "onnx"),
    "quantisation": ("quantiz",),
    "distributed training": ("distributed", "parallel"),
}


def subject_left_out(qualified_name: str) -> str | None:
    """The subject outside the project's scope to which a name such as "torch.onnx.export" belongs, if any."""
    marked = (subject for subject, markers in _MARKERS.items() if any(map(qualified_name.lower().count, markers)))
    return _SUBJECTS.get(qualified_name.removeprefix("torch.")) or next(marked, None)


def describe_missing(qualified_name: str) -> str:
    if subject := subject_left_out(qualified_name):
        return f"atenshim has no {qualified_name}: the project leaves out {subject}."
    return f"atenshim does not provide {qualified_name}. `atenshim check PATH` lists all that a program lacks."


def missing_name(namespace: str, name: str) -> AttributeError:
    """For a module's `__getattr__`; `namespace` is torch's spelling, such as "torch.nn"."""
    return AttributeError(describe_missing(f"{namespace}.{name}"))


def stand_in(namespace: str, name: str) -> Any:
    """For the `__getattr__` of a module that has import-only names. Any other name raises, as `missing_name` does."""
    path = f"{namespace}.{name}".removeprefix("torch.")
    if path in _NAMES:
        return _declared(path)
    if path in _MODULES:
        return import_module(f"atenshim.{path}")
    if name == "__path__":  # lets a plain module have import-only submodules
        return []
    raise missing_name(namespace, name)


class Refused(type):
    """The type of the classes that stand for what atenshim leaves out. Nothing is an instance of one."""

    _torch_name: str

    def __call__(cls, *_args: object, **_kwargs: object) -> NoReturn:
        raise NotImplementedError(describe_missing(cls._torch_name))

    def __getattr__(cls, name: str) -> Refused:
        if name.isupper():  # a constant such as ReduceOp.SUM, which a signature may have as its default
            return cls
        raise missing_name(cls._torch_name, name)


class _Answer:
    """A query about something that is absent, which therefore has one answer."""

    def __init__(self, answer: object) -> None:
        self._answer = answer

    def __call__(self, *_args: object, **_kwargs: object) -> object:
        return self._answer() if callable(self._answer) else self._answer


@cache
def _declared(path: str) -> object:
    if path in ANSWERS:
        return _Answer(ANSWERS[path])
    module, _, name = f"atenshim.{path}".rpartition(".")
    doc = describe_missing(f"torch.{path}")
    return Refused(name, (), {"__module__": module, "__doc__": doc, "_torch_name": f"torch.{path}"})


class _Module(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return stand_in("torch" + self.__name__.removeprefix("atenshim"), name)


class _Finder:
    """Comes after Python's own finders, so it makes only the modules that have no file."""

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        package, _, path = name.partition(".")
        return ModuleSpec(name, self, is_package=True) if package == "atenshim" and path in _MODULES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Module(spec.name, "Imports only: atenshim does not provide this part of torch.")

    def exec_module(self, _module: ModuleType) -> None:
        """Its names are made as they are asked for."""


def is_stand_in(value: object) -> bool:
    """Whether `value` is an import-only class, query or module."""
    return isinstance(value, Refused | _Answer | _Module)


sys.meta_path.append(_Finder())
