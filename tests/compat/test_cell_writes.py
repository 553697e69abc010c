"""Writes to a few cells happen in place, and end as the general way would have them."""

import tracemalloc

import numpy as np
import pytest

import atenshim as torch
from atenshim._ops.sparse.stored_cells import StoredCells

LAYOUTS = pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=str)


def random_write(random):
    i, j = random.integers(-5, 5, 2).tolist()
    nodes, value = torch.tensor(random.integers(5, size=2)), float(random.integers(3))
    block = torch.tensor(random.integers(2, size=(2, 2))).float()
    writes = [((i, j), value), (i, 0), ((..., j), 0), ((i, slice(None)), value), ((nodes[:, None], nodes), block)]
    return [*writes, ((nodes, nodes), value), (torch.tensor(random.random((5, 5)) < 0.2), 0)][random.integers(7)]


def history(layout, seed):
    """What a matrix and its aliases show during some writes, with reads at random between them."""
    random = np.random.default_rng(seed)
    dense = torch.tensor(random.integers(4, size=(5, 5))).float()
    x = dense.to_sparse(layout=layout)
    aliases = x, x.detach(), x[1:]
    for _ in range(12):
        key, value = random_write(random)
        for target in (x, dense):
            if isinstance(value, torch.Tensor):
                target[key] += value
            else:
                target[key] = value
        assert x[1, 2] == dense[1, 2]
        if random.random() < 0.3:
            assert torch.equal(x.to_dense(), dense)
            yield x._nnz(), [alias.to_dense().tolist() for alias in aliases]


@LAYOUTS
@pytest.mark.parametrize("seed", range(15))
def test_in_place_is_the_general_way(layout, seed, monkeypatch):
    in_place = list(history(layout, seed))
    monkeypatch.setattr(StoredCells, "of", lambda *_: None)
    assert in_place == list(history(layout, seed))


@LAYOUTS
def test_a_run_of_writes_allocates_little(layout):
    x = (torch.eye(200_000, layout=torch.sparse_coo) * 2).to_sparse(layout=layout)
    nodes = torch.tensor([7, 8])
    x[0] = 0
    tracemalloc.start()
    try:
        x[5, 5] += 1
        x[6, :], x[:, 6], x[6, 6] = 0, 0, 9
        x[nodes[:, None], nodes] *= 2
        assert tracemalloc.get_traced_memory()[1] < 400_000  # a byte for each entry finds a column
    finally:
        tracemalloc.stop()
    assert x.values()[3:8].tolist() == [2, 3, 9, 4, 4]


@LAYOUTS
def test_autograd_and_old_values_see_the_right_writes(layout):
    x, weight = torch.eye(3).to_sparse(layout=layout), torch.ones(3, 1, requires_grad=True)
    values, product = x.values(), x @ weight
    x[0, 0] = 5
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        product.sum().backward()
    x[1] = 0
    x[2, 2] = 7
    assert (values.tolist(), x.values().tolist()) == ([5, 1, 1], [5, 7])


def test_clearing_by_a_strided_mask_lists_no_cells():
    x = torch.eye(2000, layout=torch.sparse_csr) * torch.linspace(0, 1, 2000)
    mask = x < 0.5
    tracemalloc.start()
    try:
        x[mask] = 0
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()
    assert x._nnz() == 1000
