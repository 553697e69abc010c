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


def test_a_port_is_run_once_and_kept(torch, tmp_path):
    port = tmp_path / "my port.py"
    source = "from atenshim import library\nm = library.Library('loaded', 'DEF')\nm.impl(m.define('f() -> int'), {})\n"
    port.write_text(source.format("mistyped"))
    with pytest.raises(NameError, match="mistyped"):
        torch.ops.load_library(port)
    port.write_text(source.format("lambda: 7 + 0"))
    for path in (port, str(port)):
        torch.ops.load_library(path)
        gc.collect()
        assert torch.ops.loaded.f() == 7
    assert str(port.resolve()) in torch.ops.loaded_libraries
    with pytest.raises(OSError, match="no such file"):
        torch.ops.load_library(tmp_path / "absent.py")


def test_schemas_take_tuples(lib, ops):
    lib.define("f((str, int)[] pairs, Dict(str, (int, float))? more=None) -> ((str, int)[], int)")
    lib.impl("f", lambda pairs, more: (pairs, len(more or ())))
    assert ops.f([["a", 1]], {"k": (1, 2)}) == ([("a", 1)], 1)
    with pytest.raises(RuntimeError, match=r"\(str, int\)\[\]"):
        ops.f([("a", 1, 2)])


def test_register_operators_reads_annotations_or_a_schema(torch):
    def total(x: atenshim.Tensor, scales: dict[str, tuple[int, float]]) -> atenshim.Tensor:
        return x * sum(scales["k"])

    torch.ops.RegisterOperators().op("older::total", total).op("older::one() -> int", lambda: 1)
    x = torch.ones((), requires_grad=True)
    torch.ops.older.total(x, {"k": (1, 2)}).backward()
    assert (x.grad.item(), torch.ops.older.one()) == (3, 1)


def test_a_wrapper_subclass_unwraps_itself_for_a_kernel(torch, lib, ops):
    class Boxed(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, func, _types, args, kwargs):
            return func(*(arg.inner for arg in args), **kwargs)

    lib.define("first(Tensor x) -> float")
    lib.impl("first", lambda x: x.numpy()[0], "CPU")
    boxed = torch.Tensor._make_wrapper_subclass(Boxed, (1,))
    boxed.inner = torch.full((1,), 4.0)
    assert ops.first(boxed) == 4
