"""Reading a Jupyter notebook, whose cells may hold IPython's additions to Python."""

from __future__ import annotations

import ast
import json
import re
import textwrap

from atenshim._cli.check.findings import Place, Survey
from atenshim._cli.check.python import Reader, parse

_CELL_MAGIC = re.compile(r"\s*%%(\w+).*")
_RUNS_PYTHON = ("time", "timeit", "capture", "prun", "debug", "python", "python3", "memit")
_TIMED = re.compile(r"%(?:time|timeit|prun|memit)\s+(?:-(?:[nrp]\s*\d+|\w+)\s+)*")
_NOT_PYTHON = re.compile(r"(\s*)(?:(?:[\w, ]+=\s*)?[%!]|\?|[\w.*]+\?+\s*$|(?:pip|conda|cd|ls|cat|mkdir)\s)")


def _parse_cell(source: str) -> ast.Module:
    if magic := _CELL_MAGIC.match(source):
        source = "\n" * magic[0].count("\n") + source[magic.end() :] if magic[1] in _RUNS_PYTHON else ""
    lines = textwrap.dedent(source).split("\n")
    while True:  # only a line that Python refuses is rewritten, so `% 2` on a continued line stays
        try:
            return parse("\n".join(lines))
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            while at and lines[at - 1].rstrip().endswith("\\"):
                at -= 1
            if _TIMED.search(lines[at]):
                lines[at] = _TIMED.sub("", lines[at])
            elif command := _NOT_PYTHON.match(lines[at]):
                last = next((row for row in range(at, len(lines)) if not lines[row].rstrip().endswith("\\")), at)
                lines[at : last + 1] = [f"{command[1]}pass", *[""] * (last - at)]
            else:
                raise


def _code_cells(source: bytes) -> list[tuple[int, str]]:
    try:
        cells = enumerate(json.loads(source)["cells"], 1)
        return [(number, "".join(cell["source"])) for number, cell in cells if cell["cell_type"] == "code"]
    except (KeyError, TypeError):
        raise ValueError("not a notebook of format 4, with a list of cells") from None
    except ValueError as error:
        raise ValueError(f"not a notebook, since it is not valid JSON: {error}") from None


def read_notebook(source: bytes, place: Place, found: Survey) -> None:
    reader = Reader(found)
    for number, code in _code_cells(source):
        cell = place._replace(cell=number)
        try:
            reader.read(_parse_cell(code), cell)
        except SyntaxError as error:
            found.errors.append((cell._replace(line=error.lineno), f"not valid Python: {error.msg}"))
    reader.finish()
