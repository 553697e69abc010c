"""Work that is large enough for the tuned loops and the thread pool, for this process and for its children."""

import hashlib

import numpy as np

import atenshim as torch

SIZE = 3000


def matrix(seed=0, dtype=torch.float32, entries=600_000, whole=True):
    """Uncoalesced COO. Whole numbers sum exactly in any order."""
    rng = np.random.default_rng(seed)
    values = rng.integers(-3, 4, entries) if whole else rng.standard_normal(entries)
    return torch.sparse_coo_tensor(rng.integers(0, SIZE, (2, entries)), torch.tensor(values).to(dtype), (SIZE, SIZE))


def operand(dtype=torch.float32):
    return (torch.arange(SIZE * 16) % 7).view(SIZE, 16).to(dtype)


def digest(*tensors):
    parts = [part for t in tensors for part in ((t,) if t.layout is torch.strided else torch.sparse.components(t))]
    return hashlib.sha256(b"".join(part.detach().numpy().tobytes() for part in parts)).hexdigest()


def product(dtype=torch.float32):
    return digest(matrix(dtype=dtype) @ operand(dtype))


def every_kernel(whole=True):
    a, b = (matrix(seed, whole=whole).to_sparse_csr() for seed in range(2))
    x, few = operand().requires_grad_(), matrix(2, entries=6000, whole=whole).to_sparse_csr()
    leaf = a.detach().requires_grad_()
    torch.sparse.mm(leaf, x).square().sum().backward()
    long = a.values().repeat(4)
    results = (a @ x, a @ x[:, 0], x.grad, leaf.grad, a + b, a * b, a @ few, a.t().to_sparse_csr(), long * long + 1)
    return [digest(result) for result in (*results, torch.sparse.mm(a, x, "amax"), a.sum(0, keepdim=True), long.sum())]
