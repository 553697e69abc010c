"""Tracing a module, editing its graph and running it."""

import copy
import math
import pickle

import pytest

import atenshim as torch
from atenshim import fx, nn
from atenshim.nn import functional as F


@fx.wrap
def halves(x):
    return x.chunk(2, 1) if x.size(1) > 1 else (x, x)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.unused, self.scale = nn.Linear(1, 1), nn.Parameter(torch.tensor(2.0))
        self.layers = nn.ModuleDict({"it's first": nn.Sequential(nn.Linear(4, 4), nn.ReLU())})
        self.register_buffer("shift", torch.ones(2))

    def forward(self, input, adjacency, *, power=2):
        left, right = halves(self.layers["it's first"](adjacency @ input))
        mixed = torch.cat([1 - left, right[:, : right.shape[1]] + self.shift], dim=1) * self.scale
        mixed = mixed.clamp(max=math.inf).to(torch.float64) / math.sqrt(input.size(-1))
        return {"scores": F.log_softmax(mixed**power, dim=1), "more": (left + torch.ones(2),)}


def inputs():
    return torch.arange(12.0).view(3, 4) / 10, torch.eye(3).to_sparse()


@pytest.mark.parametrize("clone", [lambda module: module, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_traced_module_computes_and_trains_as_its_source_does(clone):
    net = Net()
    traced = clone(fx.symbolic_trace(net))
    got, want = traced(*inputs(), power=3), net(*inputs(), power=3)
    torch.testing.assert_close(got, want)
    gradients = [torch.autograd.grad(out["scores"].sum(), model.scale) for out, model in ((got, traced), (want, net))]
    torch.testing.assert_close(*gradients)
    assert "unused.weight" not in traced.state_dict() and repr(traced).startswith("Net(")


def test_an_edited_graph_runs_after_recompile():
    traced = fx.symbolic_trace(lambda x: torch.relu(x) + 1)
    x, relu, add, _ = traced.graph.nodes
    with traced.graph.inserting_after(relu):
        negated = traced.graph.call_method("neg", (x,))
    with pytest.raises(RuntimeError, match="still use"):
        traced.graph.erase_node(relu)
    assert relu.replace_all_uses_with(negated) == [add]
    traced.graph.erase_node(relu)
    traced.recompile()
    assert traced(torch.tensor(3)) == -2 and list(x.users) == [negated]
    add.append(negated)
    with pytest.raises(RuntimeError, match="not yet computed"):
        traced.graph.lint()


def test_a_long_graph_is_copied_without_recursion():
    traced = fx.symbolic_trace(nn.Sequential(*[nn.Identity() for _ in range(1200)]))
    assert copy.deepcopy(traced)(5) == 5


def test_a_concrete_argument_is_fixed_and_checked():
    traced = fx.symbolic_trace(lambda x, flip: -x if flip else x, {"flip": True})
    assert traced(2, True) == -2
    with pytest.raises(AssertionError, match="traced with flip=True"):
        traced(2, False)


@pytest.mark.parametrize("function", [lambda x: x if x.sum() > 0 else -x, lambda x: list(iter(x)), lambda x: len(x)])
def test_what_needs_a_value_is_refused_and_leaves_nothing_patched(function):
    before = dict(vars(nn.Module)), math.sqrt, halves
    with pytest.raises((ValueError, RuntimeError), match="cannot trace"):
        fx.symbolic_trace(function)
    assert (dict(vars(nn.Module)), math.sqrt, halves) == before
