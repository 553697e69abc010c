"""What indexing and scattering promise beyond torch's results: safety, cost, and one answer from either kernel."""

import tracemalloc

import numpy as np
import pytest

import atenshim as torch
from atenshim._kernels import tuning


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("width", [1, 5])
@pytest.mark.parametrize(("reduce", "ufunc"), [("sum", np.add), ("amax", np.maximum), ("amin", np.minimum)])
@pytest.mark.parametrize("threshold", [0, 2**40])
def test_both_kernels_reduce_rows(monkeypatch, threshold, reduce, ufunc, width):
    monkeypatch.setattr(tuning, "threshold", threshold)
    rng = np.random.default_rng(0)
    start, rows, src = rng.normal(size=(9, width)), rng.integers(0, 8, 50), rng.normal(size=(50, width))
    src[3, 0] = start[8, 0] = start[rows[7], 0] = np.nan
    index = torch.tensor(rows)[:, None].expand(50, width)
    result = torch.tensor(start).scatter_reduce(0, index, torch.tensor(src), reduce)
    with np.errstate(invalid="ignore"):
        ufunc.at(start, rows, src)
    np.testing.assert_array_equal(result.numpy(), start)


def test_an_index_may_be_its_own_target():
    x = torch.tensor([1, 2, 0])
    assert x.index_add_(0, x, x).tolist() == [1, 3, 2]


def test_backward_uses_the_index_as_it_was():
    x, index = torch.ones(3, requires_grad=True), torch.tensor([0, 0])
    total = x[index].sum()
    index.numpy()[:] = 10**9
    total.backward()
    assert x.grad.tolist() == [2, 0, 0]


def test_a_bad_index_leaves_the_target_whole():
    x = torch.zeros(3)
    with pytest.raises(IndexError, match="dim 0 has size 3, so index 3 is out of bounds"):
        x.index_add_(0, torch.tensor([0, 3]), torch.ones(2))
    assert x.tolist() == [0, 0, 0]


def test_an_excluded_start_takes_no_share_of_an_extreme():
    src = torch.zeros(1, requires_grad=True)
    torch.zeros(1).scatter_reduce(0, torch.tensor([0]), src, "amax", include_self=False).sum().backward()
    assert src.grad.tolist() == [1]


def test_halves_accumulate_in_float32():
    total = torch.zeros(1, dtype=torch.bfloat16)
    total.index_add_(0, torch.zeros(1024, dtype=torch.long), torch.ones(1024, dtype=torch.bfloat16))
    assert total.item() == 1024


@pytest.mark.parametrize("dim", [0, 1])
def test_in_place_updates_cost_what_they_touch(dim):
    table, index = torch.zeros(1000, 1000), torch.tensor([1, 1])
    source = torch.ones(2, 1000).transpose(0, dim)
    table.index_add_(dim, index, source)
    assert peak_bytes(lambda: table.index_add_(dim, index, source)) < table.nbytes / 10
    assert table.sum().item() == 4000


@pytest.mark.parametrize("cut", [torch.unbind, list, lambda x: x.split(1), lambda x: x.tensor_split(4)])
def test_pieces_share_one_node(cut):
    assert len({piece.grad_fn for piece in cut(torch.ones(4, 2, requires_grad=True))}) == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda: torch._convert_indices_from_coo_to_csr(torch.tensor([1, 0]), 2),
        lambda: torch._convert_indices_from_coo_to_csr(torch.tensor([2]), 2),
        lambda: torch._convert_indices_from_csr_to_coo(torch.tensor([0, 5]), torch.tensor([0])),
        lambda: torch.segment_reduce(torch.ones(2), "sum", lengths=torch.tensor([3]), unsafe=True),
    ],
)
def test_positions_that_torch_leaves_unchecked_are_refused(call):
    with pytest.raises(RuntimeError):
        call()
