"""`atenshim run`: start a program as Python would, with the redirect in place."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, SourcelessFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple, NoReturn

from atenshim._cli.redirect import redirect

# Python's one-letter options, which may be joined. The last may take a value, in the same word or the next.
_PYTHON_OPTIONS = re.compile(r"-(?=.)([bBdEiIOPqsSuv]*)(?:([cmWX])(.*))?", re.DOTALL)


def describe(parser: argparse.ArgumentParser) -> None:
    parser.usage = "atenshim run [--cuda-as-cpu] [PYTHON OPTION ...] (SCRIPT | -m MODULE | -c CODE | -) [ARG ...]"
    parser.add_argument("--cuda-as-cpu", action="store_true", help="put tensors that are sent to cuda on the CPU")
    parser.epilog = "SCRIPT may also be a folder or a zip file with a __main__.py. Options such as -u are Python's."


class _Command(NamedTuple):
    own_options: list[str]
    python_options: list[str]
    program: list[str]  # "-c" or "-m" and its value, or a path; then the program's arguments


def _split(words: Sequence[str]) -> _Command:
    """By hand, since argparse would go on reading options among the program's own arguments."""
    own: list[str] = []
    python: list[str] = []
    rest = list(words)
    while rest and rest[0].startswith("-") and rest[0] != "-":
        if (word := rest.pop(0)) == "--":
            return _Command(own, python, ["--", *rest] if rest else [])
        if (match := _PYTHON_OPTIONS.fullmatch(word)) is None:
            own.append(word)
            continue
        flags, option, value = match.groups()
        python += [f"-{flag}" for flag in flags]
        rest[:0] = [value] if value else []
        if option in ("c", "m"):
            return _Command(own, python, [f"-{option}", *rest] if rest else [])
        if option and rest:
            python += [f"-{option}", rest.pop(0)]
    return _Command(own, python, rest)


def run(parser: argparse.ArgumentParser, words: Sequence[str]) -> int:
    own_options, python_options, program = _split(words)
    cuda_as_cpu = parser.parse_args(own_options).cuda_as_cpu
    if not program:
        parser.error("name a script, a module with -m, or code with -c")
    if python_options:  # only a new interpreter can take them
        os.execv(sys.executable, [sys.executable, *python_options, "-m", "atenshim", "run", *own_options, *program])
    redirect(cuda_as_cpu=cuda_as_cpu)
    main = ModuleType("__main__")
    code = _load(program, main, parser.error)
    # Not runpy, which takes the module away again while the program's threads and exit handlers still need it.
    sys.modules["__main__"] = main
    exec(code, vars(main))
    return 0


def _look_first_in(folder: str) -> None:
    """In place of the folder that Python chose for our own entry point."""
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _load(program: list[str], main: ModuleType, refuse: Callable[[str], NoReturn]) -> CodeType:
    """The program's code. This sets `sys.argv`, `sys.path` and the attributes of `main` as Python would."""
    match program:
        case ["-c", source, *arguments]:
            _look_first_in("")
            sys.argv[:] = ["-c", *arguments]
            return compile(source, "<string>", "exec", dont_inherit=True)
        case ["-", *_]:
            _look_first_in("")
            sys.argv[:], main.__file__ = program, "<stdin>"
            return compile(sys.stdin.buffer.read(), "<stdin>", "exec", dont_inherit=True)
        case ["-m", name, *arguments]:
            _look_first_in(os.getcwd())
            spec = _runnable_spec(name) or refuse(f"no module named {name!r} that can be run")
            sys.argv[:] = [spec.origin or name, *arguments]
            return _code_of(spec, main)
    sys.argv[:] = program[1:] if program[0] == "--" else program
    return _load_path(sys.argv[0], main, refuse)


def _load_path(path: str, main: ModuleType, refuse: Callable[[str], NoReturn]) -> CodeType:
    import pkgutil

    if not os.path.exists(path):
        refuse(f"can't open file {path!r}: no such file{_hint(path)}")
    if (importer := pkgutil.get_importer(absolute := os.path.abspath(path))) is not None:  # a folder or a zip file
        sys.path[: not sys.flags.safe_path] = [absolute]
        return _code_of(importer.find_spec("__main__") or refuse(f"{path!r} holds no __main__.py"), main)
    _look_first_in(os.path.dirname(os.path.realpath(path)))
    main.__file__ = absolute
    if path.endswith(".ipynb"):
        refuse("a notebook runs in Jupyter; begin it with `import atenshim; atenshim.redirect()`")
    if path.endswith(".pyc"):
        return _code_of(ModuleSpec("__main__", SourcelessFileLoader("__main__", absolute), origin=absolute), main)
    return compile(Path(path).read_bytes(), absolute, "exec", dont_inherit=True)


def _hint(word: str) -> str:
    """For a command that was given in place of a script."""
    if re.fullmatch(r"python[\d.]*", word):
        return f". Leave out {word!r}: `atenshim run` takes its place"
    _look_first_in(os.getcwd())
    is_module = word.isidentifier() and _runnable_spec(word) is not None
    return f". To run the module, use `atenshim run -m {word}`" if is_module else ""


def _code_of(spec: ModuleSpec, main: ModuleType) -> CodeType:
    loader: Any = spec.loader
    vars(main).update(__spec__=spec, __package__=spec.parent, __file__=spec.origin, __loader__=loader)
    return loader.get_code(spec.name) or compile("", spec.name, "exec")


def _runnable_spec(name: str) -> ModuleSpec | None:
    """The module's, or that of a package's `__main__`."""
    if not name or name.startswith(".") or find_spec(name.partition(".")[0]) is None:
        return None
    spec = find_spec(name)
    return spec if spec is None or spec.submodule_search_locations is None else find_spec(f"{name}.__main__")
