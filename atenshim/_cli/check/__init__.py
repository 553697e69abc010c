"""`atenshim check`: which of the torch and ATen names in some sources are missing here. Nothing is run."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits 1 when a name is missing, 2 when a source cannot be read, and otherwise 0."
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="Python, notebook or C++ files, or folders")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(arguments: argparse.Namespace) -> int:
    # Imported here, so that `atenshim run` does not pay for them.
    from atenshim._cli.check.report import as_json, as_text
    from atenshim._cli.check.sources import survey

    found = survey(arguments.paths)
    report, encoding = (as_json if arguments.json else as_text)(found), sys.stdout.encoding or "utf-8"
    print(report.encode(encoding, "backslashreplace").decode(encoding))  # a console may lack a file name's letters
    return 2 if found.errors else 1 if found.of_status("missing") else 0
