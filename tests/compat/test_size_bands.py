"""Each kernel has up to three ways, by size: NumPy, SciPy and a Numba loop. All give SciPy's answer."""

import numpy as np
import pytest
import scipy.sparse as sp

import atenshim as torch
from atenshim._kernels import pool, tuning
from atenshim._kernels.maps import map_arrays
from tests.compat import large_work

CALLS = {
    "add": (lambda a, b: a + b, lambda a, b: a + b),
    "mul": (lambda a, b: a * b, lambda a, b: a * b),
    "transpose": (lambda a, _: a.t().to_sparse_csr(), lambda a, _: a.T),
    "blocks": (lambda a, _: a.to_sparse_bsr((2, 2)), lambda a, _: a),
    "slice": (lambda a, _: a[3:-2, 1::2], lambda a, _: a[3:-2, 1::2]),
    "rows": (lambda a, _: a[[5, 1, 5]], lambda a, _: a[[5, 1, 5]]),
    "columns": (lambda a, _: a[:, [5, 1, 5]], lambda a, _: a[:, [5, 1, 5]]),
    "triangle": (lambda a, _: a.triu(), lambda a, _: sp.triu(a)),
    "diagonal": (lambda a, _: a.diagonal(1)[None], lambda a, _: sp.csr_array(a.diagonal(1)[None])),
    "sums": (lambda a, _: torch.stack([a.sum(0), a.sum(1)]), lambda a, _: sp.csr_array([a.sum(0), a.sum(1)])),
    "maxima": (lambda a, _: a.amax(1, True), lambda a, _: a.max(1).reshape(-1, 1)),
    "product": (lambda a, b: a[:2000] @ b, lambda a, b: a[:2000] @ b),
}


@pytest.fixture(scope="module", params=[500, 20_000, 600_000])
def pair(request):
    rng, entries, size = np.random.default_rng(0), request.param, request.param // 10
    rows, columns = rng.integers(0, size, (2, entries))
    shifted = (columns + rng.integers(0, 2, entries)) % size
    return [sp.coo_array((rng.integers(-3, 4, entries) * 1.0, (rows, own)), (size, size)) for own in (columns, shifted)]


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr], ids=str)
@pytest.mark.parametrize("name", CALLS)
def test_agrees_with_scipy(name, layout, pair):
    ours, theirs = CALLS[name]
    tensors = [torch.sparse_coo_tensor(np.array(a.coords), a.data, a.shape).to_sparse(layout=layout) for a in pair]
    result, expected = ours(*tensors).to_scipy(), theirs(*(a.tocsr() for a in pair))
    assert result.shape == expected.shape
    assert (sp.csr_array(result) != sp.csr_array(expected)).nnz == 0


def test_dense_loops():
    values = np.random.default_rng(0).integers(-3, 4, (70_001, 17)).astype(np.float32)
    x = torch.tensor(values)
    np.testing.assert_array_equal(x.view(-1).cumsum(0), values.cumsum())
    np.testing.assert_array_equal(x * x[:, :1].contiguous(), values * values[:, :1])
    np.testing.assert_array_equal(transposed := x.t().contiguous(), values.T)
    np.testing.assert_array_equal(transposed.t().contiguous(), values)


@pytest.mark.parametrize("shift", [1, tuning.BLOCK + 1])
def test_a_large_map_reads_an_overlapping_operand_before_writing(shift):
    values = np.arange(4.0 * tuning.PARALLEL_FROM)
    expected = values[shift:] + values[:-shift]
    map_arrays(np.add, (values[shift:], values[:-shift]), values.dtype, out=values[shift:])
    np.testing.assert_array_equal(values[shift:], expected)


@pytest.mark.parametrize("width", [1, 16])
def test_a_large_scatter_adds_every_row_to_what_was_there(width):
    rng, count = np.random.default_rng(0), 1 << 19
    expected, index, rows = (
        np.ones((100, width), np.float32),
        rng.integers(0, 100, count),
        rng.random((count, width), "f"),
    )
    result = torch.tensor(expected).index_add(0, torch.tensor(index), torch.tensor(rows))
    np.add.at(expected, index, rows)
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("threshold", [0, 2**60])
def test_a_product_keeps_the_entries_that_cancel(threshold, monkeypatch):
    monkeypatch.setattr(tuning, "threshold", threshold)
    left, right = torch.ones(100, 2), torch.tensor([[1.0], [-1.0]]).repeat(1, 100)
    right[1, ::3] = 2
    product = left.to_sparse_csr() @ right.to_sparse_csr()
    assert product.col_indices().tolist() == list(range(100)) * 100
    assert product.values().tolist() == (left @ right).view(-1).tolist()
    tiny = torch.full((100, 2), 1e-30)  # positive, but its products round to zero
    assert (tiny.to_sparse_csr() @ tiny.t().to_sparse_csr()).values().tolist() == [0] * 10_000


def test_a_large_product_on_scipy_is_the_same_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(tuning, "threshold", 2**60)
    monkeypatch.setattr(pool._pool, "threads", 3)
    matrix, x = large_work.matrix(whole=False).to_sparse_csr(), large_work.operand()
    np.testing.assert_array_equal(matrix @ x, matrix.to_scipy() @ x.numpy())
