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
from atenshim.dask import Block, from_loaders, from_tensor

DENSE = np.random.default_rng(0).integers(-5, 5, (7, 4)).clip(0).astype(float)
RIGHT = np.arange(8.0).reshape(4, 2)

STAYS_SPARSE = [
    lambda a: a,
    lambda a: a.T,
    lambda a: -abs(a) * 2,
    np.sqrt,
    np.cbrt,
    lambda a: a + a * a,
    lambda a: a[2:6],
    lambda a: a[[3, 1, 2, 1]],
    lambda a: a[[1, 0, 1], 1:],
    lambda a: a[:, [1, 1, 0, 1]],
    lambda a: a[DENSE[:, 0] > 0],
    lambda a: a[::-1],
    lambda a: a[5:0:-2, None, ::-3],
    lambda a: a[..., ::-1][4],
    lambda a: a.astype(np.int8),
    lambda a: a.astype(np.int64) / 3,
    lambda a: a.astype(np.float32) * np.float64(0.1),
    lambda a: a.astype(np.int32) * 0.1,
    lambda a: a.astype(np.uint8) + a.astype(np.uint16),
    lambda a: np.maximum(a - 2 * a.T.T, 0),
    lambda a: np.maximum(a, a[::-1]),
    lambda a: np.where(a > 1, a, 0),
    lambda a: np.clip(a, 0, 2),
    lambda a: np.concatenate([a, a.astype(np.int8)], axis=1),
    lambda a: np.stack([a, a])[1],
    lambda a: a.reshape(7, 2, 2),
]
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
    lambda a: a[1, 2],
    lambda a: a.mean(),
    lambda a: a.astype(np.int8).mean(axis=0),
    lambda a: a.astype(np.uint8).sum(axis=0),
    lambda a: a.astype(np.uint8).any(axis=1),
    lambda a: a.astype(np.int64) @ RIGHT.astype(np.float32),
    lambda a: a - a.mean(axis=0),
    lambda a: a.std(axis=0),
    lambda a: a.cumsum(axis=0),
    lambda a: np.nansum(a, axis=0),
    lambda a: np.nanmean(a, axis=1),
    lambda a: np.where(a > 1, 1, a),
    lambda a: np.maximum(a, 1.5),
    lambda a: np.einsum("ij,ik->jk", a, a),
    lambda a: np.tril(a),
    lambda a: np.count_nonzero(a, axis=0),
    lambda a: 2**a,
]


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.strided], ids=str)
@pytest.mark.parametrize("call", STAYS_SPARSE + OTHERS)
def test_row_blocks_give_the_one_machine_result(call, layout):
    tensor = torch.tensor(DENSE) if layout is torch.strided else torch.tensor(DENSE).to_sparse(layout=layout)
    planned = call(from_tensor(tensor, rows=3))
    result = planned.compute(scheduler="synchronous")
    assert type(result) is torch.Tensor and result.dtype.numpy == planned.dtype
    np.testing.assert_allclose(result.to_dense().numpy(), call(DENSE), strict=True)
    if call in STAYS_SPARSE:
        assert (result.layout is torch.strided) == (layout is torch.strided)


def test_a_function_of_a_block_may_use_torch():
    blocks = from_tensor(torch.tensor(DENSE - 2).to_sparse_csr(), rows=4)
    for function in (lambda x: x.relu(), torch.relu, lambda x: Block(x.tensor.relu())):
        picked = blocks.map_blocks(function, meta=DENSE)[[3, 1, 2, 1]].compute()
        assert picked.to_dense().tolist() == (DENSE - 2).clip(0)[[3, 1, 2, 1]].tolist()


@pytest.mark.parametrize(
    "key", [(0, slice(None), [0, 1]), np.array([1, 0], np.uint8), (..., slice(None, None, -2)), [], slice(0, 1, -1)]
)
def test_a_block_is_indexed_as_an_array(key):
    cube = np.arange(24).reshape(2, 3, 4)
    np.testing.assert_array_equal(np.asarray(Block(torch.tensor(cube).to_sparse())[key]), cube[key], strict=True)


def test_assignment_leaves_the_source_alone():
    blocks = from_tensor(source := torch.eye(3).to_sparse_csr(), rows=2)
    blocks[0, 1:] = 5
    assert blocks.compute().to_dense().tolist() == [[1, 5, 5], [0, 1, 0], [0, 0, 1]]
    assert source.to_dense().tolist() == np.eye(3).tolist()


def test_positions_and_other_dask_arrays_give_ndarrays():
    positions = from_tensor(torch.tensor(DENSE).to_sparse(), rows=3).argmax(axis=0).compute()
    np.testing.assert_array_equal(positions, DENSE.argmax(axis=0), strict=True)
    assert type(da.ones(4, chunks=2).compute()) is np.ndarray


def test_products_never_make_a_block_dense():
    size = 300_000
    matrix = from_tensor(torch.sparse.spdiags(torch.ones(1, size), torch.tensor([1]), (size, size)), rows=size // 2)
    ones = np.ones(size, np.float32)
    same_sum = (matrix @ ones, matrix.T @ ones, matrix[::-1], np.maximum(matrix, 0), np.where(matrix > 0, matrix, 0))
    for part in (*same_sum, matrix.astype(np.int8), matrix.astype(float).mean(axis=0) * size):
        assert part.sum().compute().item() == pytest.approx(size - 1, rel=1e-9)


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
