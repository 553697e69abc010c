"""Where SciPy's habits differ from torch's on sparse tensors, and where torch's own answer is wrong."""

import math

import numpy as np
import pytest
import torch

import atenshim
from atenshim.testing import assert_parity

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def dense(t, dtype=None):
    return t.tensor([[0, 49, 0], [100, 0, 100], [-3, 0, 0]], dtype=dtype or t.float32)


def coo(t, dtype=None):
    return dense(t, dtype).to_sparse()


def csr(t, dtype=None):
    return dense(t, dtype).to_sparse_csr()


def csr32(t):
    return t.sparse_csr_tensor(csr(t).crow_indices().int(), csr(t).col_indices().int(), csr(t).values(), (3, 3))


def twice(t, first, second, dtype=None):
    """One cell, stored twice."""
    return t.sparse_coo_tensor([[0, 0], [1, 1]], [first, second], (2, 2), dtype=dtype)


def stored_zero(t):
    return t.sparse_coo_tensor([[0, 0], [0, 1]], [0.0, 1.0], (2, 2)).coalesce()


def shares_values(source, derive):
    derived = derive(source)
    (source._values() if source.is_sparse else source.values()).fill_(7)
    return derived.to_dense()


def aliases(t, convert):
    indices, values = np.array([[0, 1]]), np.array([1.0, 2.0])
    x = t.sparse_coo_tensor(convert(indices), convert(values), (3,))
    indices[0, 1], values[0] = 2, 5
    return x.to_dense()


def after_reads(t):
    x = t.sparse_csr_tensor([0, 2], [1, 0], [1.0, 2.0], (1, 2))
    _ = x.abs(), x.sum(), x.sqrt(), x.to_dense(), x @ t.ones(2, 1)
    return x.col_indices(), x.values()


def leaf_gradient(t, use):
    x = coo(t).requires_grad_()
    use(x).sum().backward()
    return x.grad.layout, x.grad.to_dense()


def through_sparse(t):
    x = dense(t).requires_grad_()
    x.to_sparse().to_dense().sum().backward()
    return x.grad


def huge(t):
    return t.sparse_coo_tensor([[2**40 - 1], [5]], [2.0], (2**40, 2**20))


AS_IN_TORCH = {
    "integers promote to float32": lambda t: (coo(t, t.int64) * 2.5, coo(t, t.int64) / 2, coo(t, t.int64) + coo(t)),
    "division is true division": lambda t: (coo(t) / 49).values()[0].item() == 1,
    "a float64 scalar does not widen": lambda t: (coo(t) * t.tensor(2.0, dtype=t.float64), csr(t) * np.float64(2)),
    "roots of integers are float32": lambda t: (coo(t, t.int8).sqrt(), csr(t, t.int64).sqrt()),
    "Tensor.sum widens small types": lambda t: [coo(t, dtype).sum() for dtype in (t.int8, t.uint8, t.bool)],
    "sparse.sum keeps small types": lambda t: [t.sparse.sum(coo(t, dtype), 1) for dtype in (t.int8, t.bool)],
    "sums over dims": lambda t: (coo(t).sum(0), csr(t).sum(1, keepdim=True), t.sparse.sum(coo(t), (0, 1))),
    "matmul refuses mixed dtypes": lambda t: coo(t) @ dense(t, t.float64),
    "COO addition promotes": lambda t: coo(t) + coo(t, t.float64),
    "int8 wraps": lambda t: coo(t, t.int8) + coo(t, t.int8),
    "integer division by zero raises": lambda t: coo(t, t.int64) // 0,
    "halves are stored and multiply": lambda t: [coo(t, d) @ t.eye(3, dtype=d) for d in (t.float16, t.bfloat16)],
    "half sums are wide": lambda t: t.ones(3000, dtype=t.bfloat16).to_sparse().sum(),
    "bool duplicates merge by or": lambda t: twice(t, True, True).coalesce(),
    "nonlinear ops merge into a new tensor": lambda t: ((x := twice(t, 1.0, -3.0)).abs(), x._values()),
    "linear ops keep duplicates": lambda t: [y._values() for x in [twice(t, 1.0, 3.0)] for y in (-x, x * 2, x / 2)],
    "constructors leave the flag off": lambda t: [
        t.sparse_coo_tensor([list(range(nnz))], [1.0] * nnz, (3,)).is_coalesced() for nnz in range(3)
    ],
    "shape ops clear the flag": lambda t: [
        y.is_coalesced()
        for x in [coo(t)]
        for y in (x.t(), t.cat([x, x]), x.index_select(0, t.tensor([0, 1])), x.select(0, 1), x.unsqueeze(0))
    ],
    "values() needs the flag": lambda t: coo(t).t().values(),
    "indices() needs the flag": lambda t: coo(t).t().indices(),
    "stored zeros stay": lambda t: [
        y._nnz() for x in [stored_zero(t)] for y in (x - x, x * x, x @ x, x.coalesce(), x.to_sparse_csr())
    ],
    "stored zeros count": lambda t: (t.sparse.softmax(stored_zero(t), 1), t.ones(2, 2).sparse_mask(stored_zero(t))),
    "a COO product is sorted": lambda t: ((y := coo(t) @ coo(t))._indices(), y.is_coalesced()),
    "index dtypes": lambda t: (
        [y.col_indices().dtype for x in [csr32(t)] for y in (csr(t), x, x @ x, x * x, x + x)]
        + [csr32(t).to_sparse().indices().dtype]
    ),
    "float indices are truncated": lambda t: t.sparse_coo_tensor(t.tensor([[0.9, 1.9]]), [1, 2]),
    "a constructor shares tensors": lambda t: aliases(t, t.from_numpy),
    "a constructor copies arrays": lambda t: aliases(t, np.asarray),
    "detach shares values": lambda t: [shares_values(x, t.detach) for x in (coo(t), csr(t))],
    "only a CSR transpose shares values": lambda t: [shares_values(x, t.t) for x in (coo(t), csr(t))],
    "COO to CSR shares values": lambda t: shares_values(coo(t), t.Tensor.to_sparse_csr),
    "CSR to COO shares values": lambda t: shares_values(csr(t), t.Tensor.to_sparse),
    "reads do not write": after_reads,
    "absent entries ignore NaN": lambda t: (
        [y.to_dense() for x in [coo(t)] for y in (x * math.nan, x * t.full((3, 3), math.inf), x / 0)]
        + [x @ t.tensor([[math.nan], [1], [1]]) for x in (coo(t), csr(t))]
    ),
    "invalid arithmetic is silent": lambda t: (coo(t).sqrt(), csr(t).log1p()),
    "the sign of NaN is zero": lambda t: (coo(t) * math.nan).sign(),
    "a negative power maps stored entries": lambda t: coo(t) ** -1,
    "hybrid and batch dims": lambda t: (dense(t).to_sparse(1), t.stack([dense(t)] * 2).to_sparse_csr()),
    "0-dim and empty": lambda t: (t.tensor(2.0).to_sparse() * 2, t.ones(0, 3).to_sparse_csr() @ dense(t)),
    "too many cells raise": lambda t: t.sparse_coo_tensor([[0], [0]], [1.0], (2**40, 2**40)),
    "huge shapes cost their entries": lambda t: [
        (y._indices(), y._values()) for x in [huge(t)] for y in (x + x, x * x)
    ],
    "a total is a tensor": lambda t: (coo(t).sum(), csr(t).sum(), t.sparse.sum(huge(t))),
    "numel and len count cells": lambda t: (coo(t).numel(), len(csr(t))),
    "numpy() raises": lambda t: coo(t).numpy(),
    "tolist() raises": lambda t: csr(t).tolist(),
    "reductions skip absent entries": lambda t: (
        t.sparse.softmax(coo(t) / 50, 0),
        t.sparse.mm(dense(t).triu().to_sparse_csr(), -t.ones(3, 1), "amax"),
    ),
    "sparse.mm masks its gradient": lambda t: leaf_gradient(t, lambda x: t.sparse.mm(x, dense(t))),
    "@ gives a dense gradient": lambda t: leaf_gradient(t, lambda x: x @ dense(t)),
    "to_sparse masks its gradient": through_sparse,
    "index_select wraps": lambda t: coo(t).index_select(0, t.tensor([-1])),
    "repr shows what is stored": lambda t: (repr(twice(t, 1, 2)), repr(csr(t))),
    "unsorted and repeated COO is valid": lambda t: t.sparse_coo_tensor([[1, 0, 1]], [1, 2, 3], check_invariants=True),
}
RAISES = {
    "matmul refuses mixed dtypes": RuntimeError,
    "integer division by zero raises": RuntimeError,
    "values() needs the flag": RuntimeError,
    "indices() needs the flag": RuntimeError,
    "too many cells raise": RuntimeError,
    "numpy() raises": TypeError,
    "tolist() raises": RuntimeError,
}


@pytest.mark.parametrize("trap", AS_IN_TORCH)
def test_as_in_torch(trap):
    assert_parity(AS_IN_TORCH[trap], raises=RAISES.get(trap))


def stalling(t):
    return t.sparse_coo_tensor(t.zeros(2, 512), t.ones(512, dtype=t.bfloat16), (1, 1))


def columns(t, *indices):
    return t.sparse_csr_tensor([0, 2], indices, [1.0, -3.0], (1, 2))


def product_order(t):
    x = t.tensor([[0.0, 1, 1], [0, 0, 1], [1, 0, 0]]).to_sparse_csr()
    return (x @ x).to_sparse().indices()[1]


# Each call, and its right result, which torch does not give.
BEYOND_TORCH = {  # ids: more-kernels, right-values, uneven-batches
    "CSR sums without keepdim": (lambda t: csr(t).sum(1), [49, 200, -3]),
    "CSR addition promotes": (lambda t: csr(t) + csr(t, t.float64), [[0, 98, 0], [200, 0, 200], [-6, 0, 0]]),
    "half CSR multiplies": (lambda t: csr(t, t.float16) @ t.ones(3, 1).half(), [[49], [200], [-3]]),
    "int64 CSR multiplies": (lambda t: csr(t, t.int64) @ t.ones(3, 1).long(), [[49], [200], [-3]]),
    "bfloat16 products are wide": (lambda t: stalling(t) @ t.ones(1, 1).bfloat16(), [[512]]),
    "bfloat16 merges are wide": (lambda t: stalling(t).coalesce(), [[512]]),
    "bool multiplies": (lambda t: twice(t, True, True) @ t.ones(2, 1).bool(), [[True], [False]]),
    "sqrt_ merges": (lambda t: twice(t, 1.0, 3.0).sqrt_(), [[0, 2], [0, 0]]),
    "a cast to integers merges": (lambda t: twice(t, 0.6, 0.6).long(), [[0, 1], [0, 0]]),
    "a cast to bool merges": (lambda t: twice(t, 1, -1).bool(), [[0, 0], [0, 0]]),
    "any merges": (lambda t: twice(t, 1, -1).any(), False),
    "a repeated mask entry counts once": (lambda t: t.ones(2, 2).sparse_mask(twice(t, 1.0, 1.0)), [[0, 1], [0, 0]]),
    "a CSR product is sorted": (product_order, [0, 2, 0, 1, 2]),
    "complex infinity stays": (lambda t: t.sparse_coo_tensor([[0]], [math.inf + 0j]).to_dense().imag, [0]),
    "a power of zero is dense": (lambda t: coo(t) ** 0, [[1] * 3] * 3),
    "adding a number is dense": (lambda t: twice(t, 1, 2) + 1, [[1, 4], [1, 1]]),
    "a size-1 sparse dim stretches": (lambda t: t.ones(1, 2).to_sparse() * t.ones(2, 2), [[1, 1], [1, 1]]),
    "CSR stretches": (lambda t: t.ones(1, 2).to_sparse_csr() * t.ones(2, 2), [[1, 1], [1, 1]]),
    "batches may differ in nnz": (lambda t: t.tensor([[[1, 0]], [[2, 3]]]).to_sparse_csr(), [[[1, 0]], [[2, 3]]]),
    "a hybrid matrix multiplies": (lambda t: dense(t).to_sparse(1) @ t.ones(3, 1), [[49], [200], [-3]]),
    "unsorted columns multiply": (lambda t: columns(t, 1, 0) * t.tensor([[2.0, 5]]), [[-6, 5]]),
    "spdiags stays in bounds": (lambda t: t.sparse.spdiags(t.ones(1, 3), t.tensor([0]), (3, 2))._indices()[0], [0, 1]),
    "repeated columns merge": (lambda t: columns(t, 1, 1).abs(), [[0, 2]]),
}


@pytest.mark.parametrize("trap", BEYOND_TORCH)
def test_beyond_torch(trap):
    call, right = BEYOND_TORCH[trap]
    assert call(atenshim).to_dense().tolist() == right
    try:
        theirs = call(torch).to_dense().tolist()
    except RuntimeError:
        theirs = None
    assert theirs != right
