import torch

from tests.parity.tables import samples


@samples("index_select_backward")
def index_select_backward():
    def call(torch, *args):
        return torch.ops.aten.index_select_backward(*args)

    grad = torch.arange(6.0).view(2, 3).requires_grad_()
    yield call, grad, [4, 3], 0, torch.tensor([3, 3])
    yield call, grad, [2, 2], -1, torch.tensor([1, 0, 1], dtype=torch.int32)
    yield call, grad, [4, 2], 0, torch.tensor([0, 1])


@samples("_local_scalar_dense")
def local_scalar_dense():
    for number in (torch.tensor(2.5), torch.tensor([[3]]), torch.tensor([True])):
        yield lambda torch, x: torch.ops.aten._local_scalar_dense(x), number
