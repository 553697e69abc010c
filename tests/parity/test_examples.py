"""Each example prints real torch's numbers."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TORCH_PROGRAMS = sorted(path.name for path in ROOT.glob("examples/*.py") if b"atenshim" not in path.read_bytes())
NUMBER = re.compile(r"\d+\.\d+(?:e[-+]\d+)?")


def printed(*arguments):
    environment = os.environ | {"OMP_NUM_THREADS": "1"}  # torch's idle threads spin
    run = subprocess.run([sys.executable, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


def matching_numbers(*arguments):
    """The decimals that both libraries print, within 1%. The rest of the text, integers included, is the same."""
    outputs = printed("-m", "atenshim", "run", *arguments), printed(*arguments)
    assert NUMBER.sub("#", outputs[0]) == NUMBER.sub("#", outputs[1])
    ours, theirs = ([float(number) for number in NUMBER.findall(output)] for output in outputs)
    assert ours == pytest.approx(theirs, rel=0.01)
    return ours


@pytest.mark.parametrize("example", TORCH_PROGRAMS)
def test_example(example):
    assert matching_numbers(f"examples/{example}")


def test_gcn_on_cora(outside_data):
    cora = outside_data("--cora").absolute()
    assert matching_numbers("examples/gcn.py", "--data", cora)[-1] == pytest.approx(0.81, abs=0.015)
