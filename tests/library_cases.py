"""Tests of `torch.library` and `torch.testing` that hold for both libraries. Each suite supplies a `torch` fixture."""

import itertools
from collections.abc import Sequence

import numpy as np
import pytest

_names = itertools.count()


@pytest.fixture
def lib(torch):
    library = torch.library.Library(f"space{next(_names)}", "DEF")
    yield library
    library._destroy()


@pytest.fixture
def ops(torch, lib):
    return getattr(torch.ops, lib.ns)


def test_arguments_reach_the_kernel_as_the_schema_says(torch, lib, ops):
    seen = []
    schema = "f(Tensor x, int[2] k=1, float s=2, Tensor?[]? o=None, *, str m='a,)', ScalarType? d=None) -> Tensor"
    assert lib.define(schema) == "f"
    lib.impl("f", lambda x, k=[1, 1], s=2.0, o=None, *, m="a,)", d=None: seen.append((k, s, o, m, d)) or x + 1, "CPU")
    x = torch.zeros(2)
    assert ops.f(x).tolist() == [1, 1]
    ops.f.default(x=x, k=4, s=torch.tensor(3.0), m="b")
    ops.f(x, (2, np.int64(3)), 5, [None], d=torch.int8)
    assert seen == [
        ([1, 1], 2, None, "a,)", None),
        ([4, 4], 3, None, "b", None),
        ([2, 3], 5, [None], "a,)", torch.int8),
    ]
    assert all(type(scale) is float for _, scale, *_ in seen)
    for args, kwargs in (((), {}), ((3,), {}), ((x, 1.5), {}), ((x,), {"z": 1}), ((x, 1, 2, [], "m"), {})):
        with pytest.raises(RuntimeError, match="::f"):
            ops.f(*args, **kwargs)


@pytest.mark.parametrize(
    "schema",
    ["f(Tensor x)", "f(Tensr x) -> Tensor", "f(Tensor) -> Tensor", "f(int x=y) -> ()", "other::f(int x) -> ()"],
)
def test_a_bad_schema_is_refused(lib, schema):
    with pytest.raises(RuntimeError):
        lib.define(schema)


def test_bad_registrations_are_refused(torch, lib):
    lib.define("f(Tensor x) -> Tensor")
    with pytest.raises(RuntimeError, match="multiple times"):
        lib.define("f(Tensor x, int y) -> Tensor")
    with pytest.raises(RuntimeError, match="dispatch key: Cpu"):
        lib.impl("f", print, "Cpu")
    with pytest.raises(RuntimeError, match="Only a single"):
        torch.library.Library(lib.ns, "DEF")
    with pytest.raises(ValueError, match="Unsupported kind"):
        torch.library.Library(lib.ns, "def")


def test_the_layouts_choose_the_kernel(torch, lib, ops):
    lib.define("which(Tensor[] xs) -> str")
    dense = torch.eye(2)
    coo, csr, bsc = dense.to_sparse(), dense.to_sparse_csr(), dense.to_sparse_bsc((1, 1))
    lib.impl("which", lambda _: "CUDA", "CUDA")
    lib.impl("which", lambda _: "CPU", "CPU")
    with pytest.raises(NotImplementedError, match="'SparseCPU' backend"):
        ops.which([coo])
    lib.impl("which", lambda _: "any", "CompositeExplicitAutograd")
    assert [ops.which([x]) for x in (dense, coo, dense.to("meta"))] == ["CPU", "any", "any"]
    for key in ("SparseCPU", "SparseCsrCPU"):
        lib.impl("which", lambda _, key=key: key, key)
    assert [ops.which(xs) for xs in ([dense, coo], [coo, csr], [bsc])] == ["SparseCPU", "SparseCsrCPU", "SparseCsrCPU"]


def test_overloads_and_results(torch, lib, ops):
    assert lib.define("f.two(Tensor x, int n) -> (Tensor a, int b)") == "f"
    lib.define("f(Tensor x) -> Tensor")
    lib.impl("f.two", lambda x, n: [x + n, n], "CPU")
    lib.impl("f", lambda _: 3, "CPU")
    result = ops.f(torch.zeros(1), 2)
    assert (type(result), result[0].item(), result[1]) == (tuple, 2, 2)
    assert sorted(ops.f.overloads()) == ["default", "two"]
    assert ops.f.two.name() == f"{lib.ns}::f.two"
    with pytest.raises(RuntimeError, match="Tensor"):
        ops.f(torch.zeros(1))
    assert not hasattr(ops.f, "three")
    lib._destroy()
    assert not hasattr(ops, "f")


def test_a_composite_kernel_is_differentiated(torch, lib, ops):
    torch.library.define(f"{lib.ns}::cube", "(Tensor x) -> Tensor", lib=lib)
    torch.library.impl(f"{lib.ns}::cube", "CompositeImplicitAutograd", lambda x: x * x * x, lib=lib)
    x = torch.tensor([2.0], requires_grad=True)
    ops.cube(x).backward()
    assert x.grad.item() == 12


def test_fake_and_autograd_by_name(torch, lib, ops):
    name = f"{lib.ns}::tile"
    torch.library.define(name, "(Tensor x, int n) -> Tensor", lib=lib)

    @torch.library.impl(name, "cpu", lib=lib)
    def _(x, n):
        return torch.from_numpy(np.tile(x.detach().numpy(), n))

    with pytest.raises(NotImplementedError, match="fake"):
        ops.tile(torch.empty(2, device="meta"), 3)
    torch.library.register_fake(name, lambda x, n: x.new_empty(n * len(x)), lib=lib)

    def setup_context(ctx, inputs, output):
        ctx.n = len(output) // len(inputs[0])

    def backward(ctx, grad):
        return grad.view(ctx.n, -1).sum(0), None

    torch.library.register_autograd(name, backward, setup_context=setup_context, lib=lib)
    fake = ops.tile(torch.empty(2, device="meta"), 3)
    assert (fake.is_meta, fake.shape) == (True, (6,))
    x = torch.ones(2, requires_grad=True)
    ops.tile(x, 3).backward(torch.arange(6.0))
    assert x.grad.tolist() == [6, 9]


def test_custom_op_with_lists_keywords_and_second_derivatives(torch, lib):
    @torch.library.custom_op(f"{lib.ns}::squares", mutates_args=())
    def squares(xs: Sequence[torch.Tensor], shift: int = 1, *, scale: float = 1.0) -> list[torch.Tensor]:
        return [torch.from_numpy(x.numpy() ** 2 * scale + shift) for x in xs]

    a, b = torch.tensor([3.0], requires_grad=True), torch.tensor([5.0], requires_grad=True)
    with pytest.raises(RuntimeError, match="no autograd formula"):
        squares([a])[0].backward()
    with pytest.raises(RuntimeError, match="no fake impl"):
        squares([a.detach().to("meta")])

    def setup_context(ctx, inputs, keyword_only_inputs, output):
        assert len(output) == len(inputs[0])
        ctx.save_for_backward(*inputs[0])
        ctx.scale = keyword_only_inputs["scale"]

    def backward(ctx, grads):
        return [2 * ctx.scale * x * grad for x, grad in zip(ctx.saved_tensors, grads, strict=True)], None

    squares.register_autograd(backward, setup_context=setup_context)
    results = squares([a, b], 2, scale=2.0)
    assert [result.item() for result in results] == [20, 52]
    first, unused = torch.autograd.grad(results[0], [a, b], create_graph=True)
    assert (first.item(), unused.item(), torch.autograd.grad(first, a)[0].item()) == (12, 0, 4)


def test_custom_op_writes_and_aliases(torch, lib):
    @torch.library.custom_op(f"{lib.ns}::fill", mutates_args=["x"], device_types="cpu")
    def fill(x: torch.Tensor) -> None:
        x.numpy()[...] = 3

    @torch.library.custom_op(f"{lib.ns}::same", mutates_args=())
    def same(x: torch.Tensor) -> torch.Tensor:
        return x[:]

    x = torch.zeros(2)
    assert (fill(x), x.tolist(), x._version, fill(x.to("meta"))) == (None, [3, 3], 1, None)
    with pytest.raises(NotImplementedError):
        fill(x.to_sparse())
    with pytest.raises(RuntimeError, match="autograd formula"):
        fill.register_autograd(print)
    with pytest.raises(RuntimeError, match="clone"):
        same(x)


def test_infer_schema(torch):
    def f(x: list[torch.Tensor], d: torch.dtype, n: int | None = None, *, s: str = "a") -> tuple[torch.Tensor, int]: ...
    def unannotated(x) -> None: ...

    assert torch.library.infer_schema(f, mutates_args=["x"]) == (
        '(Tensor(a0!)[] x, ScalarType d, SymInt? n=None, *, str s="a") -> (Tensor, SymInt)'
    )
    for function, mutates_args in ((unannotated, ()), (f, ["d"]), (f, ["y"]), (f, "x")):
        with pytest.raises(ValueError, match="infer_schema|mutates_args"):  # noqa: RUF043
            torch.library.infer_schema(function, mutates_args=mutates_args)


def test_check_and_its_kin(torch):
    torch._check(True, lambda: 1 / 0)
    torch._check_tensor_all(torch.ones(2) > 0)
    kinds = {"": RuntimeError, "_index": IndexError, "_value": ValueError, "_not_implemented": NotImplementedError}
    for suffix, kind in kinds.items():
        with pytest.raises(kind, match="the reason"):
            getattr(torch, f"_check{suffix}")(False, lambda: "the reason")
    with pytest.raises(TypeError, match="must be a bool"):
        torch._check(1)
    with pytest.raises(RuntimeError):
        torch._check_tensor_all(torch.arange(2) > 0)


def verdict(torch, actual, expected, **options):
    try:
        torch.testing.assert_close(actual, expected, **options)
    except (AssertionError, TypeError, ValueError) as error:
        return type(error)
    return None


def test_assert_close(torch):
    x, nan, big = torch.tensor([[1.0, 0], [2, 3]]), float("nan"), 2**62
    close = [
        (x + 5e-6, x, {}),
        ((x * 1.0006).half(), x, {"check_dtype": False}),
        (x + 0.1, x, {"rtol": 0, "atol": 0.2}),
        (x.to_sparse(), x, {"check_layout": False}),
        (x.t().contiguous().t(), x, {}),
        (x.to("meta"), x, {"check_device": False}),
        (torch.nn.Parameter(x), x, {}),
        ({"a": [1.0, (2, None, True)]}, {"a": (1 + 1e-8, [2, None, True])}, {}),
        (np.ones(2), np.ones(2) + 1e-8, {}),
        (nan, nan, {"equal_nan": True}),
        (1, 1.0, {"check_dtype": False}),
        (x / 0 * x.sign(), x / 0, {"equal_nan": True}),
    ]
    apart = [
        (x + 2e-5, x, {}),
        (x.double() + 1e-6, x.double(), {}),
        (x.double(), x, {}),
        (x[0], x, {}),
        (x.to_sparse(), x, {}),
        (x.t().contiguous().t(), x, {"check_stride": True}),
        (x * 1j, x * (1j + 1e-3), {}),
        (torch.tensor(big), torch.tensor(big + 1), {}),
        (x > 0, x > 1, {}),
        (nan, nan, {}),
        (1, 1.0, {}),
        (True, False, {}),
        (None, x, {}),
        ([1], [1, 2], {}),
        ({"a": 1}, {"b": 1}, {}),
    ]
    for layout in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc, torch.sparse_bsr, torch.sparse_bsc):
        blocksize = (1, 1) if layout in (torch.sparse_bsr, torch.sparse_bsc) else None
        same, *others = (y.to_sparse(layout=layout, blocksize=blocksize) for y in (x, x * 2, x.t(), x + 1))
        close.append((same, same.clone(), {}))
        apart += [(same, other, {}) for other in others]
    unfit = [(x, x.numpy(), {}), (x.sum(), 6.0, {}), ("a", "a", {})]
    unfit.append((torch.nn.Parameter(x), x, {"allow_subclasses": False}))
    for cases, expected in ((close, None), (apart, AssertionError), (unfit, TypeError)):
        assert [verdict(torch, a, b, **options) for a, b, options in cases] == [expected] * len(cases)
    assert verdict(torch, x, x, rtol=1) is ValueError


def test_assert_close_messages(torch):
    x = torch.tensor([1.0, 2, 4])
    with pytest.raises(AssertionError, match=r"(?s)2 / 3.*absolute difference: 2.0 at index \(2,\).*item \['k'\]\[0\]"):
        torch.testing.assert_close({"k": [x + torch.arange(3)]}, {"k": [x]})
    with pytest.raises(AssertionError, match=r"^mine: Tensor-likes are not close"):
        torch.testing.assert_close(x, -x, msg=lambda message: f"mine: {message}")
    with pytest.warns(FutureWarning):
        torch.testing.assert_allclose([1.0, 2, 4.0001], x)


def test_make_tensor(torch):
    make = torch.testing.make_tensor
    counts = make(500, dtype=torch.uint8, device="cpu", exclude_zero=True)
    assert (counts.min().item(), counts.max().item()) == (1, 9)
    spaced = make((3, 4), dtype=torch.complex64, device="cpu", low=1, high=2, noncontiguous=True, requires_grad=True)
    assert (spaced.shape, spaced.is_contiguous(), spaced.is_leaf, spaced.requires_grad) == ((3, 4), False, True, True)
    assert 1 <= spaced.imag.min() < spaced.imag.max() < 2
    assert make(50, dtype=torch.bool, device="cpu").unique().tolist() == [False, True]
    assert make(50, dtype=torch.half, device="cpu", low=-float("inf"), high=float("inf")).isfinite().all()
    with pytest.raises(ValueError, match=r"low.*high"):
        make(2, dtype=torch.float32, device="cpu", low=3, high=2)
