"""A sparse reduction is as accurate as the strided one: on long lines, with large offsets, at extreme scales."""

import math

import numpy as np
import pytest

import atenshim as torch

pytestmark = pytest.mark.filterwarnings("ignore:degrees of freedom")

# Each as a call along a dim, and as NumPy's answer for a line.
REDUCTIONS = {
    "sum": (torch.sum, np.sum),
    "mean": (torch.mean, np.mean),
    "nanmean": (torch.nanmean, np.mean),
    "var": (torch.var, lambda line: line.var(ddof=1)),
    "std": (torch.std, lambda line: line.std(ddof=1)),
    "1-norm": (lambda x, dim: torch.linalg.vector_norm(x, 1, dim), lambda line: abs(line).sum()),
    "2-norm": (lambda x, dim: torch.linalg.vector_norm(x, 2, dim), lambda line: np.sqrt((abs(line) ** 2).sum())),
    "logsumexp": (torch.logsumexp, lambda line: np.log(np.exp(line - line.max()).sum()) + line.max()),
}
# Each makes a tall matrix sparse, and says which dim is the long one.
ARRANGEMENTS = {
    "across rows": lambda tall: (tall.to_sparse_csr(), 0),
    "along rows": lambda tall: (tall.t().to_sparse_csr(), 1),
    "coo": lambda tall: (tall.to_sparse(), 0),
    "hybrid": lambda tall: (torch.stack([tall, tall], 1).to_sparse(2), 0),
}


def years(rows, dtype):
    """Columns with a large offset: one varied, one constant, and one that lacks half its cells."""
    table = np.random.default_rng(0).integers(2015, 2025, (rows, 3)) + 0.1
    table[:, 1], table[::2, 2] = 2020.1, 0
    return torch.tensor(table).to(dtype)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64, torch.complex64], ids=str)
@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_long_lines(arrangement, dtype):
    tall = years(70_000, dtype)
    (sparse, dim), exact = ARRANGEMENTS[arrangement](tall), tall.real.double().numpy().T.astype(np.longdouble)
    for name, (call, truth) in REDUCTIONS.items():
        if not (dtype.is_complex and name == "nanmean"):
            result = call(sparse, dim).to_dense().real.double().reshape(-1, 3)[0]
            tolerance = torch.finfo(dtype).eps * (1 if dtype is torch.bfloat16 else 32)
            expected = [float(truth(np.ascontiguousarray(line))) for line in exact]
            np.testing.assert_allclose(result, expected, rtol=tolerance, atol=1e-15, err_msg=name)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64], ids=str)
def test_ten_million_terms_in_a_column(dtype):
    rows = 10**7
    values = torch.full((rows,), 0.1, dtype=dtype)
    column = torch.sparse_csr_tensor(torch.arange(rows + 1), torch.zeros(rows, dtype=torch.long), values, (rows, 2))
    close = {"rel": 32 * torch.finfo(dtype.opmath).eps, "abs": 0}
    assert column.mean(0)[0].item() == pytest.approx(values[0].item(), **close)
    assert torch.sparse.softmax(column, 0, dtype=dtype.opmath).values()[0].item() == pytest.approx(1 / rows, **close)


@pytest.mark.loops
@pytest.mark.parametrize("width", [(), (2,)])
def test_long_and_short_lines_side_by_side(width):
    rng = np.random.default_rng(0)
    columns = rng.permutation(np.repeat([0, 2, 3, 5, 6], [3, 20_000, 513, 512, 128 * 5]))
    values = rng.integers(-9, 10, (len(columns), *width)).astype(np.float64)
    x = torch.sparse_coo_tensor(np.array([np.arange(len(columns)), columns]), values)
    for dtype in (torch.float32, torch.float64):
        np.testing.assert_array_equal(x.to(dtype).sum(0).to_dense(), x.to_dense().sum(0))


@pytest.mark.parametrize("convert", [torch.Tensor.to_dense, torch.Tensor.to_sparse])
@pytest.mark.parametrize("scale", [1e38, 1e20, 1e-25])
def test_the_squares_of_a_deviation_may_leave_float32(scale, convert):
    x = torch.tensor([scale, 0, -scale], requires_grad=True)
    deviation = convert(x).std()
    deviation.backward()
    assert deviation.item() == pytest.approx(scale, rel=1e-6, abs=0)
    assert x.grad.tolist() == pytest.approx([0.5, 0, -0.5])


def test_the_sum_of_a_variance_may_leave_float32():
    x = torch.tensor([1e19, -1e19] * 50)
    assert x.var(correction=0).item() == x.to_sparse().var(correction=0).item() == pytest.approx(1e38)


BY_NAME = "sum mean prod var std amax amin logsumexp nansum nanmean any all argmax argmin count_nonzero max min aminmax"
LINE_CALLS = {
    **{name: getattr(torch, name) for name in BY_NAME.split()},
    **{
        f"{order}-norm": lambda x, dim, order=order: torch.linalg.vector_norm(x, order, dim)
        for order in (-math.inf, -1, 0, 0.5, 1, 2, math.inf)
    },
}


@pytest.mark.parametrize("name", LINE_CALLS)
@pytest.mark.parametrize("sparse_dims", [1, 2])
def test_an_absent_cell_hides_no_nan(name, sparse_dims):
    nan, inf = math.nan, math.inf
    x = torch.tensor([[nan, 0, 2], [0, inf, -1], [0, 0, 0], [nan, nan, nan], [0, 3, 0], [0, -inf, nan]])
    for dim in (0, 1):
        expected, result = (LINE_CALLS[name](operand, dim=dim) for operand in (x, x.to_sparse(sparse_dims)))
        strided = [part.to_dense() for part in result] if isinstance(result, tuple) else result.to_dense()
        torch.testing.assert_close(strided, expected, equal_nan=True)


@pytest.mark.parametrize("mean", [torch.mean, torch.nanmean])
def test_a_mean_over_an_empty_dim_is_nan(mean):
    assert mean(torch.zeros(0, 3).to_sparse(), 0).isnan().tolist() == [True] * 3


def test_the_span_of_an_integer_linspace_may_exceed_int64():
    assert torch.linspace(-(2**62), 2**62, 5, dtype=torch.int64).tolist() == [k * 2**61 for k in range(-2, 3)]
    assert torch.linspace(2**62 + 1, 0, 1, dtype=torch.int64).tolist() == [2**62 + 1]
