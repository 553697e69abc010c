"""Masked ops on sparse operands give the strided answer, at the cost of the selected cells."""

import pytest

import atenshim as torch
from atenshim.testing import assert_close

DATA = torch.tensor([[1.0, 2, 0, -3], [4, 0, 0, 0], [0, -5, 7, 6]], dtype=torch.float64)
MASK = torch.tensor([[1, 0, 1, 1], [0, 0, 0, 0], [1, 1, 1, 0]]).bool()
REDUCTIONS = ["sum", "prod", "amax", "amin", "argmax", "argmin", "mean", "median", "var", "std", "logsumexp", "norm"]
NORMALISATIONS = ["softmax", "softmin", "log_softmax", "normalize"]
COO, CSR, STRIDED = torch.Tensor.to_sparse, torch.Tensor.to_sparse_csr, torch.Tensor.clone


def call(name, input, dim, mask):
    return getattr(torch.masked, name)(input, *[3] * ("norm" in name), dim, mask=mask)


@pytest.mark.parametrize("name", [*REDUCTIONS, *NORMALISATIONS, "cumsum"])
@pytest.mark.parametrize(
    ("as_input", "as_mask"),
    [(COO, COO), (CSR, CSR), (COO, STRIDED), (STRIDED, CSR), (lambda x: x.to_sparse(1), lambda x: x.to_sparse(1))],
)
def test_sparse_operands(name, as_input, as_mask):
    for dim in (0, -1, None) if name in REDUCTIONS else (0, -1):
        result, expected = call(name, as_input(DATA), dim, as_mask(MASK)), call(name, DATA, dim, MASK)
        if result.layout is not torch.strided:  # what is not selected is absent
            expected = expected.where(MASK.any(dim) if name in REDUCTIONS else MASK, 0)
        assert_close(result.to_dense(), expected, equal_nan=True)


@pytest.mark.parametrize("name", sorted({*REDUCTIONS, *NORMALISATIONS} - {"argmax", "argmin"}))
def test_gradients(name):
    mask = COO(MASK[::2])
    values = torch.arange(1.0, 7, dtype=torch.float64).sin().requires_grad_()

    def of_values(values):
        return call(name, torch.sparse_coo_tensor(mask.indices(), values, mask.shape), 1, mask).to_dense()

    assert torch.autograd.gradcheck(of_values, values)


@pytest.mark.parametrize("name", [*REDUCTIONS, *NORMALISATIONS])
def test_a_huge_shape(name):
    input = torch.sparse_coo_tensor([[0, 0, 2], [5, 2**40 + 1, 7]], [1.0, 3, 2], (3, 2**41))
    result = call(name, input, 1, input.bool())
    assert result.shape == (input.shape if name in NORMALISATIONS else (3,))
    assert name != "argmax" or result.tolist() == [2**40 + 1, 0, 7]


def test_only_sum_takes_a_sparse_tensor_with_no_mask():
    assert torch.masked.sum(COO(DATA), 1).to_dense().tolist() == [0, 4, 8]
    assert torch.masked.sum(torch.sparse_coo_tensor([[1], [2**40]], [2], (2, 2**41)), 1).to_dense().tolist() == [0, 2]
    with pytest.raises(ValueError, match="whether absent cells count"):
        torch.masked.amin(COO(DATA), 1)
