"""PyTorch Geometric, unmodified, gives the numbers that it gave on real torch."""

import json
from pathlib import Path

import pytest

from tests.downstream.test_libraries import run

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "pyg_expected.json").read_text())


@pytest.fixture(scope="module")
def results():
    return json.loads(run("pyg_models.py", cwd=HERE))


@pytest.mark.parametrize("name", EXPECTED)
def test_the_numbers_are_torchs(results, name):
    assert results[name] == pytest.approx(EXPECTED[name], rel=1e-4, abs=1e-5)
