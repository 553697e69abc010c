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


class Copy(torch.autograd.Function):
    @staticmethod
    def forward(_ctx, matrix):
        return matrix.clone()

    @staticmethod
    def backward(_ctx, gradient):
        return gradient


def test_a_function_may_pass_a_gradient_to_the_entries_that_it_drops():
    class Prune(Copy):
        @staticmethod
        def forward(_ctx, matrix):
            return matrix.to_dense().clamp(min=0).to_sparse()

    values = torch.tensor([-1.0, 1.0], requires_grad=True)
    (Prune.apply(torch.sparse_coo_tensor([[0, 1], [0, 1]], values)) @ torch.ones(2, 1)).sum().backward()
    assert values.grad.tolist() == [1, 1]


def through_a_module_hook(matrix):
    layer = torch.nn.Identity()
    layer.register_full_backward_hook(lambda *_: None)
    return layer(matrix)


@pytest.mark.parametrize("passage", [Copy.apply, through_a_module_hook, lambda x: Copy.apply(x.clone().neg_()).neg()])
def test_a_gradient_bound_for_given_values_stays_sparse(passage):
    values = torch.ones(3, requires_grad=True)
    matrix = torch.sparse_coo_tensor([[0, 1, 2], [1, 2, 3]], values, (10**5, 10**5))
    (passage(matrix) @ torch.ones(10**5, 1)).sum().backward()
    assert values.grad.tolist() == [1, 1, 1]
