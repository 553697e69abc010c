import torch

from tests.parity.tables import samples

X = torch.tensor([[1.5, -2.5, 0], [300, 0.25, -1]], dtype=torch.float64)


@samples("_to_copy")
def to_copy():
    for x in (X, X.T, X.clone().requires_grad_(), X.to_sparse(), X.to_sparse_csr()):
        for dtype in (torch.float64, torch.float16, torch.int32, torch.bool, torch.complex64):
            yield lambda torch, x, dtype: torch.ops.aten._to_copy(x, dtype=dtype), x, dtype
        yield lambda torch, x: torch.ops.aten._to_copy(x), x


@samples("type_as")
def type_as():
    for x in (X.clone().requires_grad_(), X.to_sparse()):
        for other in (x.detach(), x.detach().float(), x.detach().long(), 1):
            yield lambda _, x, other: (x.type_as(other), x.type_as(other) is x), x, other


@samples("detach")
def detach():
    for x in (X, X.to_sparse(), X.to_sparse_csr()):
        yield lambda _, x: (x.detach(), x.detach().requires_grad), x.clone().requires_grad_()
    yield lambda _, x: x.detach().add_(1), X


@samples("detach_")
def detach_in_place():
    for x in (X, X.to_sparse()):
        yield lambda _, x: ((y := x * 2).detach_() is y, y, y.requires_grad, y.is_leaf), x.clone().requires_grad_()
    yield lambda _, x: (x * 2)[0].detach_(), X.clone().requires_grad_()


@samples("is_signed", "get_device")
def questions(name):
    for x in (X, X.byte(), X.bool().to_sparse(), 1):
        yield lambda torch, x: getattr(torch, name)(x), x


@samples("range")
def closed_range():
    for bounds in ((0, 3), (1, 2, 0.3), (5, 1, -2), (2, 2), (0, 1, 0.1), (0, 1, 0), (3, 1), (0, float("inf"))):
        yield lambda torch, bounds: torch.range(*bounds), bounds
    for dtype in (torch.int64, torch.float64, torch.bool):
        yield lambda torch, dtype: torch.range(1, 7, 2, dtype=dtype), dtype
