"""`repr`, character for character."""

import numpy as np
import pytest
import torch

import atenshim
from atenshim.testing import assert_parity

DTYPES = (
    *(torch.float32, torch.float64, torch.float16, torch.bfloat16, torch.complex64, torch.complex128),
    *(torch.int64, torch.int32, torch.uint8, torch.bool),
)
SHAPES = [(), (0,), (2, 0), (1,), (7,), (40,), (3, 4), (2, 30), (2, 2, 3), (2, 1, 2, 2), (1001,), (40, 30), (7, 2, 90)]
LAYOUTS = (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc, torch.sparse_bsr, torch.sparse_bsc)


def random_tensor(rng, shape, dtype):
    def part():
        values = np.asarray(rng.normal(size=shape) * 10.0 ** rng.choice([-6, -2, 0, 0, 1, 2, 4, 9]))
        values = np.asarray(values.round()) if rng.random() < 0.3 else values
        values[rng.random(shape) < rng.choice([0, 0.3, 1])] = 0
        special = rng.random(shape) < rng.choice([0, 0, 0.2])
        return torch.from_numpy(np.where(special, rng.choice([np.nan, np.inf, -np.inf, -0.0], shape), values))

    return (torch.complex(part(), part()) if dtype.is_complex else part()).to(dtype)


def check(tensor, through=lambda tensor: tensor):
    assert_parity(lambda _, tensor: repr(through(tensor)), tensor)


@pytest.fixture(autouse=True)
def default_settings():
    yield
    for library in (torch, atenshim):
        library.set_printoptions(profile="default")
        library.set_default_dtype(library.float32)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_strided(dtype):
    rng = np.random.default_rng(0)
    for shape in SHAPES * 4:
        tensor = random_tensor(rng, shape, dtype)
        check(tensor.requires_grad_(bool(rng.random() < 0.3) and (dtype.is_floating_point or dtype.is_complex)))
        check(tensor.detach(), lambda tensor: tensor.to("meta"))


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_sparse(layout):
    rng = np.random.default_rng(0)
    blocksize = (2, 2) if layout in LAYOUTS[3:] else None
    for dtype in (torch.float32, torch.float64, torch.complex64, torch.int32, torch.bool):
        for shape, dense_dim in [((2, 2), 0), ((4, 6), 0), ((0, 2), 0), ((2, 4, 3), 1), ((60, 40), 0)] * 2:
            tensor = random_tensor(rng, shape, dtype).to_sparse(layout=layout, blocksize=blocksize, dense_dim=dense_dim)
            check(torch.zeros_like(tensor), lambda tensor: tensor.to("meta"))
            check(tensor.requires_grad_(dtype is torch.float64))


@pytest.mark.parametrize(
    "settings",
    [
        *({"precision": 1}, {"precision": 0}, {"linewidth": 30}, {"sci_mode": True}, {"sci_mode": False}),
        *({"threshold": 5, "edgeitems": 1}, {"threshold": 5, "edgeitems": 0}, {"profile": "short"}),
        {"profile": "full", "precision": 2},
    ],
    ids=str,
)
def test_print_options(settings):
    rng = np.random.default_rng(0)
    for library in (torch, atenshim):
        library.set_printoptions(**settings)
    for shape in SHAPES * 2:
        for dtype in (torch.float32, torch.complex128, torch.int64):
            check(random_tensor(rng, shape, dtype))


def test_default_dtype_is_left_out():
    for library in (torch, atenshim):
        library.set_default_dtype(library.float64)
    for dtype in DTYPES:
        check(torch.ones(2, dtype=dtype))


@pytest.mark.parametrize(
    "expression",
    [
        *("x[0]", "x[:, 1:]", "x[:, 0]", "x[None]", "x[[0]]", "x[x > 0]", "x.split(1)[0]", "x.unbind()[0]"),
        *("x.flip(0)", "x.repeat(1, 2)", "x.diagonal()", "x.tril()", "x.index_select(0, i)", "x.gather(0, i[None])"),
        *("x.index_add(0, i, x)", "x.scatter_add(0, i[None], x)", "x.view(4)", "x.unsqueeze(0)", "x.t()", "x.T"),
        *("x[None].squeeze(0)", "x[None].squeeze()", "x.expand(2, 2, 2)", "x.transpose(0, 1)", "x.flatten()"),
        *("torch.cat([x, x])", "torch.stack([x, x])", "torch.finfo(x.dtype)", "torch.iinfo(i.dtype)"),
        *("torch.finfo(torch.bfloat16)", "torch.finfo(torch.complex128)", "torch.iinfo(torch.uint8)"),
    ],
)
def test_results_of_ops(expression):
    assert_parity(
        lambda torch, x, i: repr(eval(expression, {"torch": torch, "x": x, "i": i})),
        torch.eye(2, requires_grad=True),
        torch.tensor([1, 0]),
    )
