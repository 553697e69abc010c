"""`atenshim run`: start a program as Python would, with the redirect in place."""

from __future__ import annotations

import argparse
import os
import runpy
import sys
from importlib.util import find_spec

from atenshim._cli.redirect import activate
from atenshim.c10.device import CUDA_AS_CPU


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "atenshim run [--cuda-as-cpu] (SCRIPT | -m MODULE) [ARG ...]"
    parser.add_argument("--cuda-as-cpu", action="store_true", help="put tensors that are sent to cuda on the CPU")
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module's name")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="the program and its own arguments")
    parser.set_defaults(refuse=parser.error)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.program:
        arguments.refuse("name a script, or a module with -m")
    program = arguments.program[0]
    if arguments.cuda_as_cpu:
        os.environ[CUDA_AS_CPU] = "1"
    sys.argv[:] = arguments.program
    if not sys.flags.safe_path:
        sys.path[0] = os.getcwd() if arguments.is_module else os.path.dirname(os.path.realpath(program))
    activate()
    if arguments.is_module:
        if find_spec(program.partition(".")[0]) is None:
            arguments.refuse(f"no module named {program!r}")
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        if not os.path.exists(program):
            arguments.refuse(f"can't open file {program!r}: no such file")
        runpy.run_path(program, run_name="__main__")
    return 0
