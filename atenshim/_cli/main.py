"""The command line."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from atenshim import __version__
from atenshim._cli import check, run


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="atenshim", description="PyTorch's sparse API on SciPy and NumPy.")
    parser.add_argument("--version", action="version", version=f"atenshim {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, command, summary in (
        ("run", run, "run a script or a module, in which `import torch` gives atenshim"),
        ("check", check, "list the torch and ATen names in some source files that atenshim lacks"),
    ):
        subparser = commands.add_parser(name, help=summary, description=summary)
        command.add_arguments(subparser)
        subparser.set_defaults(command=command.run)
    arguments = parser.parse_args(argv)
    status: int = arguments.command(arguments)
    return status
