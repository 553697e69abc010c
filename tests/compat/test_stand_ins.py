"""When a Numba loop takes over from its base, and that no program can tell."""

from functools import partial

import numpy as np
import pytest

import atenshim as torch
from atenshim._kernels import stand_ins, tuning
from atenshim._kernels.products import scipy_rounds_each_term
from tests.compat.processes import printed_by

pytest.importorskip("numba")
F = torch.nn.functional
NODES, ENTRIES = 700, 9000


class Operands:
    """Numbers that round differently in any other order, with zeros of both signs and infinities among them."""

    def __init__(self, dtype):
        self.rng, self.dtype = np.random.default_rng(0), dtype

    def dense(self, *shape):
        values = self.rng.standard_normal(shape) * 10.0 ** self.rng.integers(-2, 3, shape)
        values.flat[self.rng.integers(0, values.size, values.size // 20)] = self.rng.choice([0.0, -0.0])
        values.flat[self.rng.integers(0, values.size, 3)] = np.inf, -np.inf, np.nan
        return torch.tensor(values).to(self.dtype)

    def index(self, count=ENTRIES):
        return torch.tensor((self.rng.random(count) ** 3 * NODES * 0.9).astype(int))

    def coo(self):
        return torch.sparse_coo_tensor(torch.stack([self.index(), self.index()]), self.dense(ENTRIES), (NODES, NODES))

    def csr(self, least=None):
        matrix = self.coo().to_sparse_csr()
        if least:
            matrix.values().clamp_(min=least)
        return matrix


def with_gradients(o, function, *inputs):
    result = function(*(input.requires_grad_() for input in inputs))
    return result, *torch.autograd.grad(result, inputs, o.dense(*result.shape))


def twice(function, *operands):
    """A first product leaves the entries unsorted, and a second sorts them."""
    first, second = function(*operands), function(*operands)
    assert bits(first) == bits(second)
    return first


def passed_on(o, reduce, x, weights):
    messages = weights * x[o.index()]
    return x.scatter_reduce(0, o.index().view(-1, 1, 1).expand_as(messages), messages, reduce)


def stepped(optimizer, weight, gradient):
    weight.grad, optimizer = gradient, optimizer([weight], lr=0.3)
    optimizer.step(), optimizer.step()
    return weight


def seeded(draw):
    torch.manual_seed(0)
    return draw(), torch.rand(3)


CALLS = {
    "coalesce": lambda o: o.coo().coalesce(),
    "transpose": lambda o: o.csr().to_sparse_csc(),
    "product with a vector": lambda o: twice(torch.mv, o.coo(), o.dense(NODES)),
    "product": lambda o: twice(torch.mm, o.coo(), o.dense(NODES, 13)),
    "product with a transpose": lambda o: twice(torch.mm, o.csr().t(), o.dense(NODES, 13)),
    "sampled product": lambda o: [
        torch.sparse.sampled_addmm(o.csr(), o.dense(NODES, width), o.dense(width, NODES)) for width in (3, 75)
    ],
    "largest term": lambda o: with_gradients(o, lambda x: torch.sparse.mm(o.csr(), x, "amax"), o.dense(NODES, 13)),
    "sparse product": lambda o: [o.csr() @ o.csr(), (a := o.csr().abs().nan_to_num(1, 1)) @ a],
    "union": lambda o: [o.csr() + o.csr(), o.csr(least=0.1) - o.csr(least=0.1)],
    "intersection": lambda o: o.coo() * o.coo(),
    "rows": lambda o: [o.csr()[o.index()], o.coo().index_select(0, o.index(100))],
    "cells": lambda o: [o.csr()[o.index(count), o.index(count)] for count in (200, ENTRIES)],
    "gather": lambda o: [with_gradients(o, lambda x: x[o.index()], o.dense(NODES, *row)) for row in ((), (13,))],
    "scatter": lambda o: [
        start.index_add(0, o.index(), o.dense(ENTRIES, 13))
        for start in (o.dense(NODES, 13).abs(), -torch.zeros(NODES, 13, dtype=o.dtype))
    ],
    "scatter extremes": lambda o: [
        o.dense(NODES).scatter_reduce(0, o.index(), o.dense(ENTRIES), reduce) for reduce in ("amax", "amin")
    ],
    "messages": lambda o: [
        with_gradients(
            o, partial(passed_on, o, reduce), o.dense(NODES, 3, 6), o.dense(ENTRIES, heads, 1).nan_to_num(1, 1, 1)
        )
        for reduce in ("sum", "amax")
        for heads in (1, 3)
    ],
    "line sums": lambda o: [o.csr().sum(dim, keepdim=True) for dim in (0, 1)],
    "line extremes": lambda o: [o.csr().amax(1), o.csr().amin(1), torch.sparse.softmax(o.coo(), 1)],
    "activations": lambda o: [
        with_gradients(o, activation, o.dense(NODES, 13))
        for activation in (F.relu, F.leaky_relu, F.sigmoid, lambda x: F.celu(x, 0.7))
    ],
    "softmaxes": lambda o: [
        with_gradients(o, lambda x, f=f: f(x, 1), o.dense(NODES, 67)) for f in (F.softmax, F.log_softmax)
    ],
    "broadcasts": lambda o: [
        with_gradients(o, torch.mul, o.dense(NODES, 4, 16), o.dense(NODES, 4, 1)),
        o.dense(ENTRIES, 6)[:, 1:4] / o.dense(3),
        o.dense(13).expand(NODES, 13).relu(),
        o.dense(ENTRIES, 3).sub_(o.dense(ENTRIES, 1)),
        torch.where(o.dense(ENTRIES, 1) > 0, o.dense(ENTRIES, 2), 0.1),
    ],
    "short rows": lambda o: [o.dense(ENTRIES, 3).sum(1), o.dense(NODES, 13).relu().amin(1), o.dense(NODES, 50).amax(1)],
    "optimizers": lambda o: [
        stepped(torch.optim.Adam, o.dense(NODES, 13), o.dense(NODES, 13)),
        stepped(torch.optim.SparseAdam, o.dense(NODES, 40), o.dense(NODES, 40).to_sparse(1)),
    ],
    "cumsum": lambda o: o.dense(ENTRIES).nan_to_num(0, 0, 0).cumsum(0),
    "random": lambda o: seeded(lambda: [torch.randperm(ENTRIES), F.dropout(o.dense(ENTRIES), 0.3)]),
}


def bits(result):
    """With every NaN alike."""
    if not isinstance(result, torch.Tensor):
        return [bits(part) for part in result]
    if result.layout is not torch.strided:
        return bits(torch.sparse.components(result))
    array = result.detach().numpy()
    return array.dtype, array.shape, result.stride(), np.where(array == array, array, 7).tobytes()


@pytest.mark.parametrize(
    ("name", "dtype"),
    [*((name, torch.float32) for name in CALLS), ("product", torch.float64), ("sampled product", torch.float64)],
    ids=str,
)
def test_a_loop_gives_the_bits_of_its_base(name, dtype, monkeypatch):
    results = []
    for threshold in (2**60, 0):
        monkeypatch.setattr(tuning, "threshold", threshold)
        results.append(bits(CALLS[name](Operands(dtype))))
    assert results[0] == results[1]


def test_a_short_program_with_large_calls_does_not_load_numba():
    program = """
        import sys, atenshim as torch
        from tests.compat.large_work import matrix, operand
        a = matrix().coalesce()
        a.to_sparse_csr() @ operand(), a.t() @ operand(), a + matrix(1)
        print("numba" in sys.modules)
    """
    assert printed_by(program, ATENSHIM_TUNED_THRESHOLD="") == "False"


@pytest.fixture
def ledger(monkeypatch):
    monkeypatch.setattr(tuning, "threshold", None)
    monkeypatch.setattr(stand_ins, "ledger", new := stand_ins._Ledger())
    return new


def calls_until_started(entries, limit=10**5):
    return next((call for call in range(limit) if stand_ins.loops_for("rows.unlisted", entries)), None)


@pytest.mark.usefixtures("ledger")
def test_middling_calls_earn_a_loop_which_then_serves_every_size_at_which_it_wins():
    assert calls_until_started(100_000) == tuning.NUMBA_PRICE // 100_000 - 1
    assert calls_until_started(int(tuning.CALL_PRICE)) == 0
    assert calls_until_started(int(tuning.CALL_PRICE) - 1) is None
    assert not stand_ins.loops_for("rows.another", 100_000)


def test_a_product_keeps_its_bits_when_its_loop_starts(ledger):
    operands, results = Operands(torch.float32), set()
    matrix, x = operands.coo(), operands.dense(NODES, 13)
    ledger.all_forgone = tuning.NUMBA_PRICE
    for _ in range(300):
        results.add(bits(matrix @ x))
    assert len(results) == 1
    assert ("products.spmm" in {kernel for kernel, *_ in ledger.started}) == scipy_rounds_each_term()


def test_no_loop_starts_while_compiling_has_taken_more_than_its_share(ledger):
    ledger.compiling = 100 * 10**9
    assert calls_until_started(10**6) is None
    ledger.opened -= 300 * 10**9
    assert calls_until_started(10**6) == 0


def test_size_alone_decides_where_the_bits_would_differ(ledger):
    ledger.all_forgone = tuning.NUMBA_PRICE
    assert not any(stand_ins.loops_for("rows.unlisted", 100_000, matches=lambda: False) for _ in range(1000))
    assert stand_ins.loops_for("rows.unlisted", tuning.LOOP_BY_SIZE_FROM, matches=lambda: False)
