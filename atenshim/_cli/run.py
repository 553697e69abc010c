"""`atenshim run`: start a program as Python would, with the redirect in place."""

from __future__ import annotations

import argparse
import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, cast

from atenshim._cli.redirect import activate
from atenshim.c10.device import CUDA_AS_CPU

if TYPE_CHECKING:
    from importlib.abc import InspectLoader


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "atenshim run [--cuda-as-cpu] (SCRIPT | -m MODULE) [ARG ...]"
    parser.add_argument("--cuda-as-cpu", action="store_true", help="put tensors that are sent to cuda on the CPU")
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module's name")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="the program and its own arguments")
    parser.set_defaults(refuse=parser.error)


def run(arguments: argparse.Namespace) -> int:
    words = arguments.program[1:] if arguments.program[:1] == ["--"] else arguments.program
    if not words:
        arguments.refuse("name a script, or a module with -m")
    program = words[0]
    if arguments.cuda_as_cpu:
        os.environ[CUDA_AS_CPU] = "1"
    sys.argv[:] = words
    if not sys.flags.safe_path:
        sys.path[0] = os.getcwd() if arguments.is_module else os.path.dirname(os.path.realpath(program))
    activate()
    main = ModuleType("__main__")
    if arguments.is_module:
        if (spec := _runnable_spec(program)) is None:
            arguments.refuse(f"no module named {program!r} that can be run")
        assert spec is not None
        main.__spec__, main.__package__, main.__file__ = spec, spec.parent, spec.origin
        sys.argv[0], code = spec.origin or program, cast("InspectLoader", spec.loader).get_code(spec.name)
    else:
        if not os.path.exists(program) or os.path.isdir(program):
            arguments.refuse(f"can't open file {program!r}: no such file")
        main.__file__ = os.path.abspath(program)
        code = compile(Path(program).read_bytes(), main.__file__, "exec", dont_inherit=True)
    # Not runpy, which takes the module away again while the program's threads and exit handlers still need it.
    sys.modules["__main__"] = main
    exec(code or "", vars(main))
    return 0


def _runnable_spec(name: str) -> ModuleSpec | None:
    """The module's, or that of a package's `__main__`."""
    if not name or name.startswith(".") or find_spec(name.partition(".")[0]) is None:
        return None
    spec = find_spec(name)
    return spec if spec is None or spec.submodule_search_locations is None else find_spec(f"{name}.__main__")
