"""Everyday work with strided and sparse tensors, as a type checker sees it."""

from typing import assert_type

import numpy as np

import atenshim as torch
from atenshim import Tensor


def blank(size: torch.Size, dtype: torch.dtype, layout: torch.layout, device: torch.device) -> Tensor:
    return torch.zeros(size, dtype=dtype, layout=layout, device=device)


def degrees(edges: torch.LongTensor, order: torch.memory_format = torch.contiguous_format) -> torch.FloatTensor:
    return (
        torch.zeros(int(edges.max()) + 1).index_add_(0, edges[0], torch.ones(edges.size(1))).clone(memory_format=order)
    )


x = torch.rand(3, 3, requires_grad=True)
assert_type(blank(x.shape, x.dtype, x.layout, x.device).shape[1:], torch.Size)
degrees(torch.tensor([[0, 1], [1, 0]]))
rows, columns = x.shape
values, positions = x.max(dim=1)
assert_type(x.max(1, keepdim=True).indices, Tensor)
assert_type(torch.min(x, dim=0).values + torch.max(x) + torch.max(x, x) + x.median(0).values + x.median(), Tensor)
assert_type(torch.sort(x, descending=True)[0], Tensor)
assert_type(torch.linalg.svd(x).Vh @ torch.linalg.eigh(x).eigenvectors @ torch.linalg.qr(x).Q, Tensor)
assert_type(1 - x**2 / 2 + (-x) * 0.5 + 2**x + x // 2 % 3 + abs(x), Tensor)
assert_type(x[(x > 0.5) & ~(x == 1) | (x != x)], Tensor)
assert_type(x[:, None, ..., [0, 1]].view(-1, 2).permute(1, 0).reshape((2, -1)).contiguous().T, Tensor)
assert_type(x.to(torch.float64).to("cpu", non_blocking=True).float().long().type(torch.int32), Tensor)
assert_type(torch.cat([x, x], dim=0).mean(dim=(0, 1)).clamp(min=0).unsqueeze(-1).expand(2, -1), Tensor)
assert_type(torch.where(x > 0, x, 0.0) + torch.einsum("ij,jk->ik", x, x) + torch.stack(x.unbind()), Tensor)
assert_type(torch.where(x > 0)[0], Tensor)
assert_type(x.nonzero()[:, 0], Tensor)
assert_type(x.nonzero(as_tuple=True)[0], Tensor)
assert_type(torch.randint(0, 5, (3,)) + torch.arange(3) + torch.full((3,), 1) + torch.linspace(0, 1, 3), Tensor)
assert_type(torch.from_numpy(np.sin(x.detach().cpu().numpy())), Tensor)
assert_type(torch.special.erf(x) + torch.fft.rfft(x).real.sum() + torch.linalg.norm(x) + x.real, Tensor)
assert_type(next(iter(x)), Tensor)
assert_type(torch.normal(0.0, 1.0, size=(2,)) + torch.Tensor([1, 2]) + torch.FloatTensor(2), Tensor)
assert_type(torch.distributions.Normal(x, 1.0).log_prob(x), Tensor)
(gradient,) = torch.autograd.grad(x.sum(), x)
count: int = x.numel() + len(x) + x.size(0) + x.dim() + int(x.argmax().item())
total: float = x.sum().item() + float(x[0, 0]) + torch.finfo(x.dtype).eps + torch.pi
listed: list[list[float]] = x.tolist()
distinct, counts = torch.unique(x, return_counts=True)
first, *rest = x.chunk(3)
x.grad = None
x.requires_grad = False
x.data = x.data * 2
x[0] = 1
x += 1
torch.topk(x, 1, out=(torch.empty(3, 1), torch.empty(3, 1, dtype=torch.long)))
assert torch.allclose(x, x) and x.dtype.is_floating_point and x.device.type == "cpu" and not x.is_cuda
torch.testing.assert_close(x, x, rtol=0, atol=0)

a = torch.sparse_csr_tensor([0, 1, 2, 3], [0, 1, 2], torch.ones(3), size=(3, 3), dtype=torch.float32)
assert_type(torch.sparse.mm(a, x) + torch.sparse.linalg.cg(a, x[0]) + a.to_sparse_coo().coalesce().to_dense(), Tensor)
assert_type(a.crow_indices().diff() + a._nnz() + torch.sparse.sum(a, dim=1).to_dense(), Tensor)
eigenvalues, eigenvectors = torch.sparse.linalg.eigsh(a, k=1)
assert_type(torch.sparse.FloatTensor(torch.tensor([[0]]), torch.ones(1), torch.Size([2])), Tensor)
legacy: torch.sparse.FloatTensor = a.to_sparse_coo()
assert not torch.distributed.is_initialized()
