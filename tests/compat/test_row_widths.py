"""The vector loops at every kind of row width: under a register, ragged, whole, and of several tiles."""

import numpy as np
import pytest

import atenshim as torch
from atenshim._kernels import tuning

ROWS, ENTRIES = 150, 3000


@pytest.mark.parametrize(
    ("dtype", "width"),
    [
        *((np.float32, width) for width in (1, 3, 7, 8, 13, 16, 65, 121, 128)),
        *((np.float64, width) for width in (2, 33)),
    ],
)
def test_products_gathers_and_scatters(dtype, width, monkeypatch):
    monkeypatch.setattr(tuning, "threshold", 0)
    rng = np.random.default_rng(width)
    rows, columns = np.divmod(rng.choice(ROWS * ROWS, ENTRIES, replace=False), ROWS)
    values, x = rng.integers(-3, 4, ENTRIES).astype(dtype), rng.integers(-3, 4, (ROWS, width)).astype(dtype)
    sparse, operand = torch.sparse_coo_tensor(np.array([rows, columns]), values, (ROWS, ROWS)), torch.tensor(x)
    terms, dense, largest = values[:, None] * x[columns], np.zeros((ROWS, ROWS), dtype), np.full_like(x, -np.inf)
    dense[rows, columns] = values
    np.maximum.at(largest, rows, terms)

    for _ in range(2):  # a first product leaves the entries unsorted
        np.testing.assert_array_equal(sparse @ operand, dense @ x)
    np.testing.assert_array_equal(torch.sparse.mm(sparse, operand, "amax"), largest)
    sampled = torch.sparse.sampled_addmm(sparse, operand, operand.t(), beta=0)
    np.testing.assert_array_equal(sampled.to_dense().numpy()[rows, columns], (x[rows] * x[columns]).sum(1))
    np.testing.assert_array_equal(operand[torch.tensor(columns)], x[columns])
    np.testing.assert_array_equal(
        torch.zeros_like(operand).index_add(0, torch.tensor(rows), torch.tensor(terms)), dense @ x
    )


def test_every_width_is_cut_into_tiles_that_its_vector_can_hold(monkeypatch):
    simd = pytest.importorskip("atenshim._kernels.loops.simd", exc_type=ImportError)
    monkeypatch.setattr(simd, "specialised", lambda function, _: function())
    lanes_for = simd.tiled(lambda lanes: lambda: lanes)
    for element in (simd.types.float32, simd.types.float64):
        for width in range(1, 700):
            vector = simd.Vector(element, lanes_for(width, element.bitwidth // 8))
            lanes, covered = vector.lanes, 0
            for step in range(simd.steps.py_func(0, 1, width, lanes)):
                _, _, offset, span = simd.tile_at.py_func(step, 0, 1, width, lanes)
                assert offset == covered
                assert max(lanes - vector.piece_lanes, vector.piece_lanes) <= span <= lanes
                covered += span
            assert covered == width


@pytest.mark.parametrize(
    ("dtype", "width"), [("f4", 2), ("f4", 4), ("i8", 2), ("f2", 4), ("u1", 16), ("c16", 1), ("c16", 2)]
)
def test_short_rows_are_gathered_whole_wherever_they_start(dtype, width, monkeypatch):
    monkeypatch.setattr(tuning, "threshold", 0)
    values, index = np.arange(50 * width + 1).astype(dtype)[1:].reshape(50, width), np.arange(200) * 7 % 50
    np.testing.assert_array_equal(torch.from_numpy(values)[torch.tensor(index)], values[index])
