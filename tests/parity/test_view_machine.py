"""Random programs of views and in-place writes, run on both libraries and differentiated twice.

torch goes first, and a step that it refuses is left out. Whatever it accepts, we must accept and agree with.
"""

import numpy as np
import torch
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import atenshim
from atenshim.testing import assert_parity

VIEWS = {
    "first": lambda x: x[0],
    "last column": lambda x: x[..., -1],
    "tail": lambda x: x[1:],
    "every other": lambda x: x[..., ::2],
    "transpose": lambda x: x.transpose(0, -1),
    "flat view": lambda x: x.view(-1),
    "flat view or copy": lambda x: x.reshape(-1),
    "unsqueeze": lambda x: x.unsqueeze(0),
    "expand": lambda x: x.expand(2, *x.shape)[1],
    "diagonal": lambda x: x.diagonal(),
    "detach": lambda x: x.detach(),
}
FUNCTIONS = {
    "clone": lambda x, _y: x.clone(),
    "tanh": lambda x, _y: x.tanh(),
    "product": lambda x, y: x * y,
    "sum": lambda x, y: x + y.mean(),
}
WRITES = {
    "add_": lambda x, y: x.add_(y, alpha=0.5),
    "mul_": lambda x, y: x.mul_(y),
    "copy_": lambda x, y: x.copy_(y),
    "addcmul_": lambda x, y: x.addcmul_(y, y),
    "setitem": lambda x, y: x.__setitem__(0, y.mean()),
    "scale": lambda x, _y: x.mul_(-0.75),
    "sin_": lambda x, _y: x.sin_(),
    "tanh_": lambda x, _y: x.tanh_(),
    "fill_": lambda x, _y: x.fill_(0.25),
    "transpose_": lambda x, _y: x.transpose_(0, -1),
    "unsqueeze_": lambda x, _y: x.unsqueeze_(-1),
}
REFUSALS = (RuntimeError, IndexError)
RECENT = st.integers(0, 5)


class Program:
    """One library's tensors, the newest last."""

    def __init__(self, library):
        self.library = library
        a, b, constant = map(library.tensor, np.random.default_rng(0).uniform(-1, 1, (3, 3, 3)))
        self.leaves = [a.requires_grad_(), b.requires_grad_()]
        self.tensors = [a, b, constant, a * b, b.t().clone()]

    def pick(self, age):
        return self.tensors[-1 - age % len(self.tensors)]

    def operand(self, age, target):
        """An operand of the target's shape or a scalar. What torch computes from overlapping memory is undefined."""
        source = self.pick(age)
        if source.shape != target.shape:
            return source.mean()
        shared = np.shares_memory(source.detach().numpy(), target.detach().numpy())
        return source.clone() if shared and source is not target else source

    def derivatives(self, output):
        grad = self.library.autograd.grad
        found = grad(output.sin().sum(), self.leaves, create_graph=True, materialize_grads=True)
        total = sum((part * leaf).sin().sum() for part, leaf in zip(found, self.leaves, strict=True))
        return [*found, *grad(total, self.leaves, retain_graph=True)]


def assert_same(ours, theirs):
    for mine, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(mine.detach().numpy(), expected.detach().numpy(), 1e-9, 1e-9, strict=True)


class ViewsAndWrites(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.ours, self.theirs = Program(atenshim), Program(torch)

    def on_both(self, step):
        try:
            expected = step(self.theirs)
        except REFUSALS:
            return None
        return step(self.ours), expected

    @rule(name=st.sampled_from(sorted(VIEWS)), age=RECENT)
    def view(self, name, age):
        self.on_both(lambda program: program.tensors.append(VIEWS[name](program.pick(age))))

    @rule(name=st.sampled_from(sorted(FUNCTIONS)), age=RECENT, other=RECENT)
    def compute(self, name, age, other):
        def step(program):
            x = program.pick(age)
            program.tensors.append(FUNCTIONS[name](x, program.operand(other, x)))

        self.on_both(step)

    @rule(name=st.sampled_from(sorted(WRITES)), age=RECENT, other=RECENT, recorded=st.sampled_from([1, 1, 1, 0]))
    def write(self, name, age, other, recorded):
        def step(program):
            x = program.pick(age)
            if name in ("transpose_", "unsqueeze_") and not recorded and x._base is None:
                return  # the graph so far would go on giving gradients for the old arrangement
            with program.library.set_grad_enabled(bool(recorded)):
                WRITES[name](x, program.operand(other, x))

        self.on_both(step)

    @invariant()
    def values_agree(self):
        assert_same(self.ours.tensors, self.theirs.tensors)
        assert [x.requires_grad for x in self.ours.tensors] == [x.requires_grad for x in self.theirs.tensors]

    def teardown(self):
        for age in range(len(self.theirs.tensors)):
            if found := self.on_both(lambda program, age=age: program.derivatives(program.pick(age))):
                assert_same(*found)


def test_a_view_outlives_the_transposing_of_its_base():
    machine = ViewsAndWrites()
    machine.view("first", 0)
    machine.write("transpose_", 1, 0, recorded=True)
    machine.write("scale", 1, 0, recorded=True)
    machine.write("sin_", 0, 0, recorded=True)
    machine.teardown()


def test_a_view_keeps_its_history_when_transposed_under_no_grad():
    machine = ViewsAndWrites()
    machine.view("every other", 0)
    machine.write("transpose_", 0, 0, recorded=False)
    machine.teardown()


def test_a_result_takes_the_memory_order_of_its_first_operand():
    assert_parity(lambda _torch, x: [(x.t() * x).stride(), (x * x.t()).stride()], torch.ones(3, 3))


TestViewsAndWrites = ViewsAndWrites.TestCase
TestViewsAndWrites.settings = settings(max_examples=60, stateful_step_count=14)
