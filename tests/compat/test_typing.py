"""Editors and type checkers see what the op declarations attach at run time."""

import ast
import inspect
import os
import shutil
import subprocess
import sys

import pytest

import atenshim
from tests.pages import ROOT
from tools.stubs import STUBS


@pytest.mark.parametrize("path", STUBS, ids=lambda path: path.name)
def test_the_stubs_are_fresh(path):
    """In a process of its own, since other tests declare ops and methods."""
    check = f"from tools.stubs import *; path = Path({str(path)!r}); assert path.read_text() == STUBS[path]()"
    assert not subprocess.run([sys.executable, "-c", check], cwd=ROOT).returncode, "run python -m tools.stubs"


def test_the_stubs_hold_docstrings_and_defaults():
    stub = ast.parse((ROOT / "atenshim" / "_names.pyi").read_text())
    (diagonal,) = (node for node in stub.body if getattr(node, "name", None) == "diagonal")
    assert ast.get_docstring(diagonal) == inspect.getdoc(atenshim.diagonal)
    assert [ast.literal_eval(default) for default in diagonal.args.defaults] == [0, 0, 1]


def test_users_programs_pass_strict_mypy(tmp_path):
    pytest.importorskip("mypy")
    programs = [shutil.copy(path, tmp_path) for path in (ROOT / "tests" / "compat" / "typed_programs").glob("*.py")]
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", *programs]
    environment = os.environ | {"MYPYPATH": str(ROOT)}
    finished = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout
