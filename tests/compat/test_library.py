"""atenshim.library and torch's testing helpers."""

import gc

import pytest

import atenshim
from tests.library_cases import *  # noqa: F403


@pytest.fixture
def torch():
    return atenshim


def test_a_gradient_is_never_dropped_silently(torch, lib, ops):
    lib.define("double(Tensor x) -> Tensor")
    lib.impl("double", lambda x: x.detach() * 2, "CPU")
    x = torch.ones(1, requires_grad=True)
    with pytest.raises(RuntimeError, match="register_autograd"):
        (ops.double(x) + x).backward()


def test_an_autograd_kernel_reaches_the_backend_from_its_forward(torch, lib, ops):
    class Double(torch.autograd.Function):
        forward = staticmethod(lambda _ctx, x: ops.double(x))
        backward = staticmethod(lambda _ctx, grad: grad * 2)

    lib.define("double(Tensor x) -> Tensor")
    lib.impl("double", lambda x: torch.from_numpy(x.numpy() * 2), "CPU")
    lib.impl("double", Double.apply, "Autograd")
    x = torch.ones(1, requires_grad=True)
    ops.double(x).backward()
    assert x.grad.item() == 2


def test_an_undefined_tensor_is_an_absent_one(torch, lib, ops):
    lib.define("f(Tensor? x, Dict(str, Tensor[]) d) -> bool")
    lib.impl("f", lambda x, d: x is None and isinstance(d["k"], list))
    assert ops.f(torch.TensorBase(), {"k": (torch.ones(1),)})


def test_registrations_last_as_long_as_their_library(torch):
    for _ in range(2):
        library = torch.library.Library("passing", "DEF")
        library.define("f() -> int")
        library.impl("f", lambda: 7)
        assert torch.ops.passing.f() == 7
        del library
        gc.collect()
    assert not hasattr(torch.ops.passing, "f")


def test_a_custom_op_may_be_defined_again(torch):
    for value in (1, 2):
        torch.library.custom_op("again::f", lambda value=value: value, mutates_args=(), schema="() -> int")
        assert torch.ops.again.f() == value


def test_what_cannot_work_is_refused(torch):
    with pytest.raises(OSError, match="libtorch"):
        torch.ops.load_library("ext.so")
    with pytest.raises(NotImplementedError, match="aten namespace"):
        torch.library.Library("aten", "IMPL")
    with pytest.raises(ValueError, match="at::sum"):
        torch.library.Library("sum", "DEF")
    with pytest.raises(AttributeError, match=r"atenshim\.library"):
        torch.ops.never_defined  # noqa: B018
