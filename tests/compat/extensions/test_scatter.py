"""atenshim.extensions.scatter, against loops over dense slices."""

from itertools import pairwise, product
from math import inf, nan

import pytest

import atenshim as torch
from atenshim.extensions import scatter as ext
from atenshim.testing import assert_close

pytestmark = pytest.mark.loops

DENSE = {
    "sum": torch.sum,
    "mul": torch.prod,
    "mean": torch.mean,
    "min": torch.amin,
    "max": torch.amax,
    "std": lambda values: values.std() if len(values) > 1 else values.sum() * 0,
    "logsumexp": lambda values: values.logsumexp(0),
}


@pytest.fixture
def src():
    torch.manual_seed(0)
    return torch.randn(2, 7, 3, dtype=torch.float64, requires_grad=True)


def first(result):
    return result[0] if isinstance(result, tuple) else result


def dense_scatter(src, index, size, reduce):
    index = ext.utils.broadcast(index, src, 1)
    out = src.new_full((2, size, 3), reduce == "mul")
    for batch, slot, lane in product(range(2), range(size), range(3)):
        if len(values := src[batch, :, lane][index[batch, :, lane] == slot]):
            out[batch, slot, lane] = DENSE[reduce](values)
    return out


def assert_same_with_gradient(actual, expected, src):
    assert_close(actual, expected)
    weights = torch.randn_like(expected)
    assert_close(*(torch.autograd.grad(result, src, weights, retain_graph=True) for result in (actual, expected)))


@pytest.mark.parametrize("shape", [(7,), (2, 7), (1, 7, 3), (2, 7, 3)])
@pytest.mark.parametrize("reduce", DENSE)
def test_scatter(src, reduce, shape):
    index = torch.randint(4, shape)
    expected = dense_scatter(src, index, 5, reduce)
    assert_same_with_gradient(first(getattr(ext, f"scatter_{reduce}")(src, index, 1, dim_size=5)), expected, src)
    if reduce not in ("std", "logsumexp"):
        assert_close(ext.scatter(src.detach(), index, -2, None, 5, reduce), expected)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax(src, name):
    index, expected = torch.tensor([2, 0, 2, 2, 0, 4, 2]), torch.zeros_like(src)
    for slot in (0, 2, 4):
        expected[:, index == slot] = getattr(src[:, index == slot] * 1000, name)(1)
    assert_same_with_gradient(getattr(ext, f"scatter_{name}")(src * 1000, index, 1), expected, src)


@pytest.mark.parametrize("cuts", [[[0, 2, 2, 7]], [[1, 3, 3, 5]], [[0, 1, 4, 4], [2, 2, 3, 7]]])
@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_segments_and_gathers(src, reduce, cuts):
    index = torch.full((2, 7), 3)  # a slot for what lies in no run
    for batch in range(2):
        for run, (start, stop) in enumerate(pairwise(cuts[batch % len(cuts)])):
            index[batch, start:stop] = run
    indptr, expected = torch.tensor(cuts), dense_scatter(src, index, 4, reduce)
    assert_same_with_gradient(first(getattr(ext, f"segment_{reduce}_csr")(src, indptr)), expected[:, :3], src)
    assert_same_with_gradient(first(getattr(ext, f"segment_{reduce}_coo")(src, index, None, 4)), expected, src)
    assert_close(ext.segment_csr(src.detach(), indptr, torch.ones_like(expected[:, :3]), reduce), expected[:, :3])
    spread = torch.stack([src[batch, index[batch]] for batch in range(2)])
    assert_same_with_gradient(ext.gather_coo(src, index), spread, src)
    gathered = ext.gather_csr(src[:, :3], indptr, torch.ones_like(spread))
    assert_same_with_gradient(gathered, spread.masked_fill(index[..., None] == 3, 1), src)


def test_the_first_of_equal_extremes_wins_and_gets_the_gradient():
    src, index = torch.tensor([1.0, 3, 3, 2], requires_grad=True), torch.tensor([0, 0, 0, 2])
    values, positions = ext.scatter_max(src, index)
    assert (values.tolist(), positions.tolist()) == ([3, 0, 2], [1, 4, 3])
    ext.scatter(src, index, reduce="max").sum().backward()
    assert src.grad.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("requires_grad", [False, True])
def test_nan_and_the_losing_infinity_never_win(requires_grad):
    src = torch.tensor([-inf, nan, 1, inf, nan], requires_grad=requires_grad)
    assert ext.scatter(src, torch.tensor([0, 1, 1, 2, 3]), reduce="max").tolist() == [0, 1, inf, 0]


def test_out_takes_part():
    src, index = torch.tensor([1.0, 5, 2]), torch.tensor([0, 0, 1])
    for reduce, expected in {"sum": [9, 5, 3], "mul": [15, 6, 3], "max": [5, 3, 3], "min": [1, 2, 3]}.items():
        out = torch.full((3,), 3.0)
        assert ext.scatter(src, index, out=out, reduce=reduce) is out and out.tolist() == expected


def test_integers():
    src, index = torch.tensor([-1, -2, 2**62 + 1, 2**62]), torch.tensor([0, 0, 1, 2])
    assert ext.scatter_mean(src, index)[0] == -2 and ext.segment_mean_coo(src, index)[0] == -1
    assert ext.scatter_max(src, index // 2)[0].tolist() == [2**62 + 1, 2**62]
    assert ext.scatter_min(torch.tensor([255], dtype=torch.uint8), index[:1])[0].item() == 255


def test_wide_rows_on_several_threads():
    torch.manual_seed(0)
    src, index = torch.randn(4000, 16), torch.randint(50, (4000,))
    values, positions = ext.scatter_max(src, index, 0)
    assert values.equal(src.gather(0, positions))
    assert values.equal(torch.stack([src[index == slot].amax(0) for slot in range(50)]))


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_nothing_to_reduce(reduce):
    src = torch.zeros(0, 2, requires_grad=True)
    for result in (
        ext.scatter(src, torch.zeros(0, dtype=torch.long), 0, None, 2, reduce),
        ext.segment_csr(src, torch.tensor([0, 0, 0]), reduce=reduce),
    ):
        assert result.tolist() == [[0, 0], [0, 0]] and torch.autograd.grad(result.sum(), src)[0].shape == (0, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ext.scatter_sum(x, torch.tensor([0, 7, 1]), dim_size=2), "index 7"),
        (lambda x: ext.scatter_max(x, torch.tensor([0, -4, 1])), "index -4"),
        (lambda x: ext.segment_csr(x, torch.tensor([0, 9])), "index 9"),
        (lambda x: ext.segment_csr(x, torch.tensor([0, 2, 1, 3])), "2 is followed by 1"),
        (lambda x: ext.gather_csr(x, torch.tensor([0, 2])), "1 runs"),
        (lambda x: ext.scatter(x, torch.tensor([0, 0, 1]), reduce="median"), "median"),
        (lambda x: ext.scatter(x, torch.tensor([0, 0, 1]), out=torch.ones(2, 2)), "must match src"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        call(torch.ones(3))


def test_the_ops(src):
    assert torch.ops.torch_scatter.segment_sum_csr(src, torch.tensor([0, 2]), None).equal(src.sum(0, keepdim=True))
