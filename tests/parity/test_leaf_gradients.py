"""Wherever torch gives a sparse leaf a gradient, ours has the same cells, the absent ones included."""

import pytest
import torch

import atenshim

CELLS = [[0, 0.2, 0, 0.1], [0.3, 0, 0, 0], [-0.3, 0, 0.4, 0], [0, 0, 0, 0.5]]


def other(t, a):
    return t.tensor(CELLS).flip(1).to_sparse(layout=a.layout)


CALLS = {
    "sum of rows": lambda _, a: a.sum(0, keepdim=True),
    "sum of both dims": lambda _, a: a.sum((0, 1), keepdim=True),
    "times sparse": lambda t, a: a * other(t, a),
    "times strided": lambda t, a: a * (t.tensor(CELLS) + 1),
    "times a number": lambda _, a: -(a * 2),
    "plus sparse": lambda t, a: a.add(other(t, a), alpha=2),
    "log1p": lambda _, a: a.log1p(),
    "frac and deg2rad": lambda _, a: a.frac().deg2rad(),
    "transpose": lambda _, a: a.t(),
    "row": lambda _, a: a[1],
    "cell": lambda _, a: a[0, 0],
    "rows": lambda t, a: a.index_select(0, t.tensor([2, 0, 2])),
    "narrow_copy": lambda _, a: a.narrow_copy(0, 1, 2),
    "unsqueeze": lambda _, a: a.unsqueeze(0),
    "cat": lambda t, a: t.cat([a, other(t, a), a]),
    "stack": lambda t, a: t.stack([a, a]),
    "in place": lambda _, a: a.clone().mul_(3),
    "product": lambda t, a: a @ other(t, a),
}


def gradient(t, name, layout, is_sparse):
    leaf = t.tensor(CELLS).to_sparse(layout=getattr(t, layout)).requires_grad_()
    result = CALLS[name](t, leaf)
    incoming = t.arange(1.0, result.numel() + 1).reshape(result.shape)
    if is_sparse and result.layout is not t.strided:
        result.backward(incoming.to_sparse(layout=result.layout))
    else:
        result.sum().backward()
    return leaf.grad.to_dense().flatten().tolist()


@pytest.mark.parametrize("name", CALLS)
def test_gradient(name):
    compared = 0
    for layout in ("sparse_coo", "sparse_csr"):
        for is_sparse in (False, True):
            try:
                expected = gradient(torch, name, layout, is_sparse)
            except RuntimeError:
                continue
            compared += 1
            assert gradient(atenshim, name, layout, is_sparse) == pytest.approx(expected), (layout, is_sparse)
    assert compared


@pytest.mark.parametrize("layout", ["sparse_coo", "sparse_csr"])
def test_sgd_follows_a_sparse_gradient_outside_the_pattern(layout):
    def trained(t):
        initial = t.eye(2).to_sparse(layout=getattr(t, layout))
        weight = t.nn.Parameter(initial)
        optimizer = t.optim.SGD([weight], lr=0.5, momentum=0.5, dampening=0.25)
        for _ in range(2):
            weight.grad = t.ones(2, 2).to_sparse(layout=weight.layout)
            optimizer.step()
        return [x.detach().to_dense().tolist() for x in ((weight, initial) if weight.is_sparse else (weight,))]

    assert trained(atenshim) == trained(torch)
