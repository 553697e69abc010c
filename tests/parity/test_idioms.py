"""The tests that tests/compat/test_idioms.py shares hold for real torch too."""

import pytest

from tests.idiom_cases import *  # noqa: F403


@pytest.fixture
def torch():
    return pytest.importorskip("torch")
