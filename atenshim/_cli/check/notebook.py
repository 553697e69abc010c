"""Reading a Jupyter notebook, whose cells may hold IPython's additions to Python."""

from __future__ import annotations

import ast
import json
import re
import textwrap

from atenshim._cli.check.findings import Place, Survey
from atenshim._cli.check.python import Reader, decoded, parse

_CELL_MAGIC = re.compile(r"(?:\s*#.*\n)*\s*%%(\w+|!)(.*)")  # Colab allows comments above it
_RUNS_PYTHON = ("time", "timeit", "capture", "prun", "debug", "python", "python3", "memit")
_TIMED = re.compile(r"%(?:time|timeit|prun|memit)\s+(?:-(?:[nrp]\s*\d+|\w+)\s+)*")
_BARE_MAGICS = "cat|cd|conda|cp|env|load_ext|ls|mamba|matplotlib|mkdir|mv|pip|rm|run|uv"
_NOT_PYTHON = re.compile(rf"(\s*)(?:(?:[\w.,\[\]'\" ]+=\s*)?[%!]|\?|[\w.*]+\?+\s*$|(?:{_BARE_MAGICS})\s)")
_PROMPT = re.compile(r"^(?:>>>|\.\.\.)(?: |$)", re.MULTILINE)


def _python_in(cell: str) -> str:
    """The cell without its cell magics, on the same lines. One in another language is empty."""
    while magic := _CELL_MAGIC.match(cell):
        writes_python = magic[1] in ("writefile", "file") and magic[2].strip("'\" ").endswith(".py")
        cell = "\n" * magic[0].count("\n") + cell[magic.end() :] if writes_python or magic[1] in _RUNS_PYTHON else ""
    cell = textwrap.dedent(cell)
    return _PROMPT.sub("", cell) if cell.lstrip().startswith(">>>") else cell


def _parse_cell(source: str) -> ast.Module:
    lines = _python_in(re.sub(r"\r\n?", "\n", source)).split("\n")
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
    """A notebook in another language has none, and nor has the empty file that some editors begin with."""
    try:
        notebook = json.loads(source) if source.strip() else {"cells": []}
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language") or "python"
        if "python" not in language.lower():
            return []
        sheets = notebook.get("worksheets", [notebook])  # format 3 has these, and calls a cell's source its input
        cells = enumerate((cell for sheet in sheets for cell in sheet["cells"]), 1)
        code = [(number, cell) for number, cell in cells if cell["cell_type"] == "code"]
        return [(number, "".join(cell.get("source") or cell.get("input") or "")) for number, cell in code]
    except (AttributeError, KeyError, TypeError):
        raise ValueError("not a notebook, since it has no list of cells") from None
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


def read_ipython_script(source: bytes, place: Place, found: Survey) -> None:
    reader = Reader(found)
    reader.read(_parse_cell(decoded(source)), place)
    reader.finish()
