"""The command line."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from atenshim import __version__
from atenshim._cli import check, run


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="atenshim", description="PyTorch's sparse API on SciPy and NumPy.")
    parser.add_argument("--version", action="version", version=f"atenshim {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    summary = "run a program as `python` would, with `import torch` giving atenshim"
    run.describe(run_parser := commands.add_parser("run", help=summary, description=summary))
    summary = "list the torch and ATen names in some source files that atenshim lacks"
    check.add_arguments(commands.add_parser("check", help=summary, description=summary))
    words = list(sys.argv[1:] if argv is None else argv)
    return run.run(run_parser, words[1:]) if words[:1] == ["run"] else check.run(parser.parse_args(words))
