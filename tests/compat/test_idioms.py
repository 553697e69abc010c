"""The idioms of libraries built on torch, and the compiler's entry points, which here run the plain Python."""

import pytest

import atenshim
from tests.idiom_cases import *  # noqa: F403


@pytest.fixture
def torch():
    return atenshim


def test_a_compiled_module_has_torchs_keys_and_its_originals_attributes(torch):
    layer, x = torch.nn.Linear(2, 1), torch.ones(2)
    compiled = torch.compile(layer, mode="max-autotune").eval()
    compiled.note = "kept"
    assert list(compiled.state_dict()) == ["_orig_mod.weight", "_orig_mod.bias"]
    assert (compiled(x), compiled.in_features, layer.note, layer.training) == (layer(x), 2, "kept", False)
    assert torch.compile(dynamic=True)(abs) is torch.compiler.disable()(abs) is abs


def test_scripting_unwraps_attributes(torch):
    holder = torch.nn.Identity()
    holder.rate = torch.jit.Attribute(0.5, float)
    assert torch.jit.script(torch.nn.Sequential(holder))[0].rate == 0.5
