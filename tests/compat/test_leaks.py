"""Memory is freed without the cycle collector, and messages take none."""

import gc
import sys
import tracemalloc
from contextlib import contextmanager, suppress

import numpy as np
import pytest

import atenshim as torch
from tests.compat.sparse_specs import LAYOUTS, twins


@contextmanager
def collector_off():
    while gc.collect():  # what earlier tests left, such as compiled loops, can take several rounds to go
        pass
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def test_memory_stays_flat_over_10_000_steps_that_each_build_a_pattern():
    rng, weight = np.random.default_rng(0), torch.ones(4, 2, requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=1e-3)

    def train(steps):
        for step in range(steps):
            values = torch.ones(3, requires_grad=True)
            adjacency = torch.sparse_coo_tensor(rng.integers(0, 4, (2, 3)), values, (4 + step % 100, 4))
            optimizer.zero_grad()
            torch.sparse.mm(adjacency, weight)[:4].sum().backward()
            optimizer.step()

    with collector_off():
        train(3000)  # fills Python's free lists
        before = sys.getallocatedblocks()
        train(7000)
        assert sys.getallocatedblocks() - before < 1000
    assert weight.max() < 0


USES = {
    "products": lambda a: (a @ a.t() @ torch.ones(4, 2, dtype=a.dtype), torch.sparse.mm(a, a.t().to_dense())),
    "reduced product": lambda a: [
        torch.sparse.mm(a.to_sparse_csr(), a.t().to_dense(), how) for how in ("amax", "mean")
    ],
    "sampled product": lambda a: (torch.sparse.sampled_addmm(a.to_sparse_csr(), a.to_dense(), torch.eye(6).double()),),
    "arithmetic": lambda a: (a + a.flip(0), a * a.flip(1), a * a.to_dense(), a.relu() / 2, a.exp(), a.float()),
    "reductions": lambda a: (a.sum(0), a.amax(1), a.var(), torch.sparse.softmax(a.to_sparse(), 1)),
    "conversions": lambda a: (a.to_sparse().coalesce().values(), a.to_sparse_csc(), a.to_sparse_bsr((2, 2)).values()),
    "shapes": lambda a: (a[1:], a[torch.tensor([0, 0])], a.reshape(3, 8), torch.cat([a, a]), a.diagonal(), a.triu()),
    "writes": lambda a: (a.clone().mul_(2).add_(a), a.clone().zero_(), a.to_dense().sparse_mask(a)),
    "solves": lambda a: (
        torch.sparse.spsolve((a @ a.t() + torch.eye(4).double()).to_sparse_csr(), a.sum(1).to_dense()),
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", USES)
def test_sparse_ops_leave_no_cycles(name, layout):
    def use():
        dense = twins(np.random.default_rng(3), (4, 6)).strided.detach().requires_grad_()
        a = dense.to_sparse(layout=layout, blocksize=(2, 3) if layout.is_blocked else None)
        USES[name](a)  # a graph that is dropped, and one that is used
        sum(result.to_dense().sum() for result in USES[name](a)).backward()
        with suppress(RuntimeError):
            a @ a

    use()  # imports make cycles of their own
    with collector_off():
        use()
        assert gc.collect() == 0


@pytest.mark.parametrize("reduce", ["sum", "amax"])
def test_a_step_takes_less_memory_than_its_messages(reduce):
    nodes, edges, width = 1000, 200_000, 64
    x, (source, target) = torch.randn(nodes, width, requires_grad=True), torch.randint(nodes, (2, edges))

    def step():
        messages = torch.rand(edges, 1) * x[source]
        x.new_zeros(nodes, width).scatter_reduce_(
            0, target[:, None].expand_as(messages), messages, reduce
        ).sum().backward()

    step()
    tracemalloc.start()
    step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < edges * width * 4 / 2
