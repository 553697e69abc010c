import torch

from tests.parity.tables import samples


@samples("unslice")
def gradient_of_a_slice():
    yield lambda _torch, x: x[1, None, ::2], torch.rand(2, 5, dtype=torch.float64, requires_grad=True)
