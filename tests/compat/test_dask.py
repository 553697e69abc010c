"""Tensors as the blocks of a dask.array."""

import pickle
import runpy
import sys
from importlib import import_module
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from dask.sizeof import sizeof

import atenshim as torch
from atenshim.dask import from_loaders, from_tensor

DENSE = np.random.default_rng(0).integers(-5, 5, (7, 4)).clip(0).astype(float)
RIGHT = np.arange(8.0).reshape(4, 2)

STAYS_SPARSE = [lambda a: a, lambda a: a.T, lambda a: -abs(a) * 2, np.sqrt, lambda a: a + a * a, lambda a: a[2:6]]
OTHERS = [
    lambda a: a @ RIGHT,
    lambda a: a @ RIGHT[:, 0],
    lambda a: a @ from_tensor(torch.tensor(RIGHT), rows=4) if isinstance(a, da.Array) else a @ RIGHT,
    lambda a: a.T @ DENSE[:, 0],
    lambda a: a.T @ a,
    lambda a: a.dot(RIGHT),
    lambda a: a.sum(),
    lambda a: a.sum(axis=0),
    lambda a: a.sum(axis=1, keepdims=True),
    lambda a: a.max(axis=1),
    lambda a: a / (1 + a.sum(axis=1, keepdims=True)),
    lambda a: a * DENSE[0],
    lambda a: a > 1,
]


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.strided], ids=str)
@pytest.mark.parametrize("call", STAYS_SPARSE + OTHERS)
def test_row_blocks_give_the_one_machine_result(call, layout):
    tensor = torch.tensor(DENSE) if layout is torch.strided else torch.tensor(DENSE).to_sparse(layout=layout)
    result = call(from_tensor(tensor, rows=3)).compute(scheduler="synchronous")
    np.testing.assert_allclose(result.to_dense().numpy(), call(DENSE), strict=True)
    if call in STAYS_SPARSE:
        assert (result.layout is torch.strided) == (layout is torch.strided)


def test_products_never_make_a_block_dense():
    size = 300_000
    matrix = from_tensor(torch.sparse.spdiags(torch.ones(1, size), torch.tensor([1]), (size, size)), rows=size // 2)
    ones = np.ones(size, np.float32)
    assert [part.sum().compute().item() for part in (matrix @ ones, matrix.T @ ones, matrix * 2)] == [
        size - 1,
        size - 1,
        2 * size - 2,
    ]


def test_a_block_that_differs_from_its_description_is_refused():
    with pytest.raises(ValueError, match=r"size \[2, 2\], not torch.float32 of \[3, 2\]"):
        from_loaders([lambda: torch.eye(2)], [3], 2, torch.float32).compute()


def test_blocks_pickle_without_copies_and_report_their_size():
    tensor, buffers = torch.eye(500).to_sparse_csr(), []
    message = pickle.dumps(tensor, protocol=5, buffer_callback=buffers.append)
    assert len(message) < 1000
    assert np.shares_memory(pickle.loads(message, buffers=buffers).values(), tensor.values())
    assert sizeof(tensor) == torch.memory.nbytes(tensor)


def test_pagerank_on_a_cluster(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "dask_pagerank.py"))
    paths = example["save_links"](tmp_path)
    links = torch.cat([torch.io.read(path) for path in paths]).to_scipy()
    ranks, degrees = np.full(example["PAGES"], 1 / example["PAGES"]), links.sum(axis=1)
    for _ in range(60):
        ranks = 0.85 * (links.T @ (ranks / degrees.clip(1)) + ranks[degrees == 0].sum() / len(ranks)) + 0.15 / len(
            ranks
        )
    np.testing.assert_allclose(example["on_cluster"](paths), ranks, atol=1e-8)


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "dask.array", None)
    monkeypatch.delitem(sys.modules, "atenshim.dask")
    with pytest.raises(ImportError, match=r"pip install 'atenshim\[dask\]'"):
        import_module("atenshim.dask")
