import pytest

import atenshim
from tests.behaviour import CASES


@pytest.mark.loops
@pytest.mark.parametrize("name", CASES)
def test_case(name):
    CASES[name](atenshim)
