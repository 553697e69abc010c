import pytest
import torch

from tests.behaviour import CASES


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("same_")])
def test_torch_agrees(name):
    CASES[name](torch)
