"""The tensor ops of atenshim.extensions.pyg, against dense references."""

import pytest
from scipy.interpolate import BSpline

import atenshim as torch
from atenshim.extensions.pyg import ops
from atenshim.testing import assert_close

PTR, GROUP = torch.tensor([0, 2, 2, 5]), torch.tensor([0, 0, 2, 2, 2])


@pytest.fixture
def x():
    torch.manual_seed(0)
    return torch.randn(5, 4, dtype=torch.float64, requires_grad=True)


def test_products_by_segment(x):
    weight, bias = torch.randn(3, 4, 2).double().requires_grad_(), torch.randn(3, 2).double()
    assert_close(ops.segment_matmul(x, PTR, weight, bias), (x[:, None] @ weight[GROUP])[:, 0] + bias[GROUP])
    assert torch.autograd.gradcheck(torch.ops.pyg.segment_matmul, (x, PTR, weight))
    with pytest.raises(ValueError, match="from 0 to 5"):
        ops.segment_matmul(x, PTR[:-1], weight)


def test_softmax_by_segment(x):
    assert_close(ops.softmax_csr(x.t(), PTR, -1).t(), torch.cat([x[:2].softmax(0), x[2:].softmax(0)]))


def test_sorting_and_sampled_arithmetic(x):
    assert [part.tolist() for part in ops.index_sort(torch.tensor([2, 0, 2, 1]), 2)] == [[0, 1, 2, 2], [1, 3, 0, 2]]
    assert ops.sampled_sub(x, x, None, GROUP).equal(x - x[GROUP])


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_splines(x, degree):
    pseudo, sizes = torch.rand(5, 2, dtype=torch.float64), [5, 6]
    basis, points = ops.spline_basis(pseudo, torch.tensor(sizes), torch.ones(2, dtype=torch.uint8), degree)
    across, down = (
        torch.tensor(BSpline.design_matrix(axis * (size - degree), range(-degree, size + 1), degree).toarray())
        for axis, size in zip(pseudo.t().numpy(), sizes, strict=True)
    )
    weight = torch.randn(30, 4, 2, dtype=torch.float64, requires_grad=True)
    expected = torch.einsum("ek,ei,kio->eo", (down[:, :, None] * across[:, None]).flatten(1), x, weight)
    assert_close(ops.spline_weighting(x, weight, basis, points), expected)
    assert torch.autograd.gradcheck(lambda x: ops.spline_weighting(x, weight, basis, points), (x,))
