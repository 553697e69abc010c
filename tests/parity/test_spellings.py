"""Old spellings and small conveniences that real programs use."""

import pickle

import numpy as np
import pytest
import torch

import atenshim
from atenshim._core.return_types import FIELDS
from atenshim.testing import assert_parity

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
X = torch.tensor([[2.0, 1], [1, 3]])

CALLS = [
    lambda torch, x: (torch.add(x, 2, x.T), x.sub(0.5, x), x.add_(-2, x.exp())),
    lambda torch, x: (torch.addcdiv(x, 3, x, x + 1), x.addcmul_(2, x + 1, x - 1), x.addcdiv_(-1, x + 1, x + 2)),
    lambda torch, x: (x.addmm(2, x, x), torch.addmm(2, x, x, x), torch.addmm(2, x, 3, x, x)),
    lambda _, x: (x.clone().addmm_(1, -2, x, x), x[0].addmv(2, 3, x, x[1]), x.addr(2, 3, x[0], x[1])),
    lambda torch, x: torch.split(tensor=x, split_size_or_sections=1),
    lambda _, x: (x.apply_(lambda value: value + 1), x.long().map_(x[0].long(), max)),
    lambda torch, x: torch.hsmm(x.to_sparse(), x),
    lambda _, x: x.is_shared(),
    lambda torch, x: (repr(x.max(0)), str(x.sort()), repr(x.aminmax()), repr(torch.linalg.slogdet(x))),
    lambda torch, x: [isinstance(x.max(0), kind) for kind in (torch.return_types.max, torch.return_types.min)],
    lambda torch, x: (torch.overrides.has_torch_function((x, 1)), torch.overrides.is_tensor_like(x)),
    lambda torch, x: torch.asarray(x.numpy(), copy=True).add_(1),
    lambda torch, x: torch.asarray(x.numpy()).add_(1),
    lambda torch, x: (torch.asarray(np.float64(2)), torch.asarray(b"ab", dtype=torch.uint8, copy=True), x),
]


@pytest.mark.parametrize("call", CALLS)
def test_call(call):
    assert_parity(call, X)


@pytest.mark.parametrize(
    ("call", "raises"),
    [
        (lambda torch, x: torch.add(x, x, 2), TypeError),
        (lambda _, x: x.requires_grad_().apply_(abs), RuntimeError),
        (lambda torch, x: torch.asarray(x, dtype=torch.float64, copy=False), ValueError),
        (lambda torch, x: torch.asarray(np.float64(2), copy=False).add(x), RuntimeError),
    ],
)
def test_refused_call(call, raises):
    assert_parity(call, X, raises=raises)


@pytest.mark.parametrize("name", FIELDS)
def test_return_types_have_torchs_fields_and_pickle(name):
    kind = getattr(atenshim.return_types, name)
    assert kind._fields == getattr(torch.return_types, name).__match_args__
    assert type(pickle.loads(pickle.dumps(kind(*kind._fields)))) is kind


@pytest.mark.parametrize("enabled", [False, True])
def test_a_mixed_precision_step_for_a_gpu_runs_at_full_precision(enabled):
    def step(torch, x):
        optimizer = torch.optim.SGD([x.requires_grad_()], 0.1)
        scaler = torch.cuda.amp.GradScaler(enabled=enabled)
        with torch.cuda.amp.autocast(enabled), torch.autocast("cuda", torch.float16, enabled):
            loss = (x @ x).sum()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        scaler.step(optimizer)
        scaler.update()
        return x.detach(), scaler.get_scale(), scaler.state_dict(), scaler.is_enabled()

    assert_parity(step, X)


def test_an_override_is_offered_to_subclasses_first():
    class Base:
        @classmethod
        def __torch_function__(cls, _function, _types, args, kwargs):
            return cls.__name__, args, kwargs

    class Derived(Base):
        pass

    assert_parity(lambda torch: torch.overrides.handle_torch_function(len, (Base(), 1, Derived()), 2, key=3))
