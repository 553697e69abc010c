import numpy as np
import pytest

import atenshim as torch


@pytest.mark.parametrize(
    "key", [1, -1, np.s_[0, 1:], np.s_[1, ::2, 1:], np.s_[:, -2], np.s_[..., 2], np.s_[None, 0, 1]]
)
def test_a_sparse_gradient_stays_sparse_through_a_slice(key):
    sparse, dense = (torch.ones(2, 4, 3, requires_grad=True) for _ in range(2))
    for weight in (sparse, dense):
        rows = torch.nn.functional.embedding(
            torch.tensor([0, -1]) % len(weight[key]), weight[key], sparse=weight is sparse
        )
        (rows * torch.arange(1.0, rows.numel() + 1).view_as(rows)).sum().backward()
    assert sparse.grad.is_sparse
    assert torch.equal(sparse.grad.to_dense(), dense.grad)
