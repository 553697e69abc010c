"""Whether atenshim has a name."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from importlib import import_module
from types import ModuleType
from typing import Any

import atenshim
from atenshim._cli.check.findings import Verdict
from atenshim._missing import Refused, is_stand_in, subject_left_out

ABSENT: Any = object()


def _member(parent: object, name: str) -> Any:
    if parent is None:  # such as torch.version.cuda, whose methods a script calls only when it is set
        return None
    if hasattr(parent, name) or not isinstance(parent, ModuleType) or name.startswith("__"):
        return getattr(parent, name)
    return import_module(f"{parent.__name__}.{name}")


def find(start: object, path: Sequence[str]) -> Any:
    try:
        return reduce(_member, path, start)
    except (AttributeError, ImportError):
        return ABSENT


def missing(name: str) -> Verdict:
    subject = subject_left_out(name)
    return Verdict("missing", name, f"the project leaves out {subject}" if subject else "")


def is_importable(path: Sequence[str]) -> bool:
    """Whether `path`, which follows `torch.`, is a module. An attribute is not enough for an `import` statement."""
    try:
        import_module(".".join(("atenshim", *path)))
    except ImportError:
        return False
    return True


def judge_python_name(path: Sequence[str], is_called: bool = False) -> Verdict:
    """`path` follows `torch.`."""
    name = ".".join(("torch", *path))
    if name == "torch.ops.load_library":
        return Verdict("unresolved", name, "it loads a port in a .py file, and no compiled library")
    if isinstance(value := find(atenshim, path), Refused) and is_called:
        return missing(name)
    if value is not ABSENT:
        return Verdict("import-only" if is_stand_in(value) else "provided", name)
    if len(path) > 1 and path[0] == "ops" and path[1] not in ("aten", "prim"):
        return Verdict("unresolved", name, "an extension's op, which exists once atenshim.library has defined it")
    return missing(name)


def judge_method(name: str, is_tensor: bool) -> Verdict | None:
    """An attribute that torch's Tensor has, on a value that is known to be a tensor or may be one."""
    if hasattr(atenshim.Tensor, name):
        return Verdict("provided", f"Tensor.{name}") if is_tensor else None
    if is_tensor:
        return missing(f"Tensor.{name}")
    return None if hasattr(list, name) else Verdict("unresolved", f".{name}", "missing, if this is a tensor")
