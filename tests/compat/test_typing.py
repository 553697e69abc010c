"""Editors and type checkers see what the op declarations attach at run time."""

import os
import subprocess
import sys

import pytest

from tests.pages import ROOT
from tools.stubs import STUBS

USER_SCRIPT = """
from typing import assert_type

import atenshim as torch


def propagate(adjacency: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    return torch.sparse.mm(adjacency.coalesce(), x).relu() + x.t().sum(0)


eye = torch.eye(2, dtype=torch.float32)
assert_type(propagate(eye.to_sparse(), torch.FloatTensor(2, 2).zero_()) @ eye, torch.Tensor)
assert_type(eye.topk(1).indices, torch.Tensor)
assert_type(eye.to_sparse().is_coalesced(), bool)
eye.no_such_method()  # type: ignore[attr-defined]
eye.unsqueeze("first")  # type: ignore[arg-type]
"""


@pytest.mark.parametrize("path", STUBS, ids=lambda path: path.name)
def test_the_stubs_are_fresh(path):
    """In a process of its own, since other tests declare ops and methods."""
    check = f"from tools.stubs import *; path = Path({str(path)!r}); assert path.read_text() == STUBS[path]()"
    assert not subprocess.run([sys.executable, "-c", check], cwd=ROOT).returncode, "run python -m tools.stubs"


def test_a_users_script_passes_strict_mypy(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text(USER_SCRIPT)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "user.py"]
    environment = os.environ | {"MYPYPATH": str(ROOT)}
    finished = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout
