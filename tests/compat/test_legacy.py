"""Subclasses, switches and the namespaces that programs touch on their way to the CPU."""

import pytest

import atenshim as torch
from atenshim.c10.device import CUDA_AS_CPU


class Tagged(torch.Tensor):
    def __new__(cls, data, _tag):
        return super().__new__(cls, data)

    def __init__(self, _data, tag):
        self.tag = tag


def test_a_subclass_constructs_through_tensor():
    tagged = Tagged([1, 2], "a")
    assert (type(tagged), tagged.tag, tagged.tolist(), tagged.dtype) == (Tagged, "a", [1, 2], torch.float32)


def test_make_subclass_gives_a_leaf_on_the_same_memory():
    source = torch.ones(2, requires_grad=True) * 2
    leaf = torch.Tensor._make_subclass(Tagged, source, True)
    assert type(leaf) is Tagged and leaf.is_leaf and leaf.requires_grad
    source.detach().zero_()
    assert leaf.tolist() == [0, 0]


def test_as_subclass_keeps_history():
    leaf = torch.ones(2, requires_grad=True)
    leaf.as_subclass(Tagged).sum().backward()
    assert leaf.grad.tolist() == [1, 1]


def test_default_tensor_type():
    torch.set_default_tensor_type("torch.DoubleTensor")
    try:
        assert torch.Tensor(1).dtype is torch.float64
    finally:
        torch.set_default_tensor_type(torch.FloatTensor)


def test_the_default_device_reaches_factories_that_are_given_none():
    torch.set_default_device("meta")
    try:
        assert torch.ones(1).is_meta and torch.FloatTensor([1]).is_cpu and torch.as_tensor([1], None, "cpu").is_cpu
    finally:
        torch.set_default_device("cpu")
    assert torch.get_default_device() == torch.device("cpu") and torch.ones(1).is_cpu


def test_keyword_spellings_of_device_and_to():
    assert torch.device(device="cuda:1") == torch.device(type="cuda", index=1)
    with pytest.raises(TypeError, match="either"):
        torch.device(device="cpu", index=1)
    assert torch.ones(2).to(tensor=torch.arange(3)).dtype is torch.int64


def test_deterministic_mode_is_remembered():
    torch.set_deterministic_debug_mode("warn")
    assert torch.are_deterministic_algorithms_enabled() and torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(False)
    assert torch.get_deterministic_debug_mode() == 0


def test_unguarded_cuda_calls_pass():
    torch.cuda.manual_seed_all(0)
    torch.cuda.empty_cache()
    torch.backends.cudnn.deterministic = True
    assert not (torch.cuda.is_available() or torch.backends.mps.is_available() or torch.version.cuda)


@pytest.mark.parametrize(
    "call",
    [
        lambda: torch.cuda.FloatTensor([1]),
        lambda: torch.cuda.sparse.FloatTensor(2, 2),
        lambda: torch.ones(1).type("torch.cuda.LongTensor"),
        lambda: torch.cuda.set_device(0),
        lambda: torch.cuda.synchronize(),
        lambda: torch.set_default_device("cuda"),
    ],
)
def test_hard_coded_cuda_needs_the_flag(call, monkeypatch):
    with pytest.raises((AssertionError, TypeError), match="--cuda-as-cpu"):
        call()
    monkeypatch.setenv(CUDA_AS_CPU, "1")
    result = call()
    assert result is None or result.is_cpu


@pytest.mark.parametrize("decorate", [torch.jit.script, torch.jit.unused, torch.jit.ignore, torch.jit.ignore()])
def test_jit_runs_the_python(decorate):
    @decorate
    def double(x):
        return x if torch.jit.is_scripting() else 2 * x

    assert double(2) == 4


def test_a_trace_keeps_its_mode_and_shares_its_parameters():
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Dropout(0.5)).eval()
    traced = torch.jit.trace(model, x := torch.ones(64))
    model.train(), traced.train()
    model[0].bias.data += 1
    assert torch.equal(traced(x), model[0](x))
    assert not torch.equal(model(x), model[0](x))


def test_a_scripted_module_has_its_own_mode_and_shares_its_parameters():
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Dropout(0.5))
    scripted, x = torch.jit.script(model).eval(), torch.ones(64)
    model[0].bias.data += 1
    assert torch.equal(scripted(x), model[0](x))
    assert not torch.equal(model(x), model[0](x))
    assert not torch.equal(scripted.train()(x), model[0](x))
