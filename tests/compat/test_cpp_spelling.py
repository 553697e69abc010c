"""`ops.aten`, and what C++ calls `at::` and `c10::`."""

import gc
import threading

import numpy as np
import pytest

import atenshim as torch
from atenshim import c10
from atenshim import ops as at
from atenshim._core.registry import OPS
from atenshim.testing import assert_close

aten = at.aten


@pytest.fixture
def x():
    return torch.tensor([[1.0, -2, 3], [4, 0, -6]])


def test_every_op_is_in_both_views():
    for declared in OPS.values():
        for name in declared.spellings():
            assert callable(getattr(at, name))
            assert "default" in getattr(aten, name).overloads()


def test_aten_takes_its_schemas_keywords(x):
    assert_close(aten.add.Tensor(self=x, other=x, alpha=2), 3 * x)
    assert_close(aten.sum.dim_IntList(self=x, dim=[0]), x.sum(0))
    out, solution, copy = torch.empty(0), torch.empty(0), torch.empty(0)
    assert aten.neg.out(x, out=out) is out
    assert_close(aten.mul_.Scalar(self=out, other=-1), x)
    aten.threshold_backward.grad_input(grad_output=torch.ones(2, 3), self=x, threshold=0, grad_input=out)
    assert out.tolist() == [[1, 0, 1], [1, 0, 0]]
    aten.triangular_solve.X(x, 2 * torch.eye(2), X=solution, M=copy)
    assert_close(solution, x / 2)
    assert (str(aten.add.Tensor), aten.add.Tensor.name(), aten.neg.default.name()) == (
        "aten.add.Tensor",
        "aten::add.Tensor",
        "aten::neg",
    )


def test_aten_refusals(x):
    for look_up in (lambda: aten.add.Tensr, lambda: aten.add_.out, lambda: aten.cudnn_convolution, lambda: at.add__out):
        with pytest.raises(AttributeError):
            look_up()
    with pytest.raises(RuntimeError, match="missing its out"):
        aten.neg.out(x)
    with pytest.raises(RuntimeError, match="takes no out"):
        aten.neg.default(x, out=x)


@pytest.mark.parametrize("layout", [c10.kStrided, c10.kSparse, c10.kSparseCsr])
def test_factories_take_options_or_the_long_form(x, layout):
    options = c10.TensorOptions().dtype(c10.kDouble).layout(layout)
    long_form = c10.kDouble, layout, c10.Device(c10.kCPU), False
    made = [at.zeros([2, 3], options=options), at.zeros_symint([2, 3], at.dtype(at.kDouble).layout(layout))]
    for settings in ((options,), long_form):
        made += [at.zeros([2, 3], *settings), at.empty([2, 3], *settings, None), at.zeros_like(x, *settings)]
        made.append(at.empty_like(x, *settings, torch.preserve_format))
    for tensor in made:
        assert (tensor.sizes(), tensor.scalar_type(), at.layout(tensor)) == ((2, 3), c10.kDouble, layout)
        assert (at.is_sparse(tensor), at.is_sparse_csr(tensor)) == (layout is c10.kSparse, layout is c10.kSparseCsr)


def test_more_factories():
    assert at.full([2], 7, at.kShort).dtype is torch.int16
    assert at.ones([2], None, None, at.kMeta, None).is_meta
    assert at.ones([2], at.requires_grad()).requires_grad
    assert at.arange(1, 7, 2, at.kDouble).tolist() == [1, 3, 5]
    assert at.tensor([1, 2], at.kFloat).dtype is torch.float32
    first, second = (torch.Generator().manual_seed(1) for _ in range(2))
    assert_close(at.randperm(9, first, at.kInt), torch.randperm(9, generator=second, dtype=torch.int32))
    assert at.rand([2], None, at.kDouble, None, None, None).dtype is torch.float64
    indices, values = torch.tensor([[0, 1]]), torch.ones(2)
    assert at.sparse_coo_tensor(indices, values, [3], at.layout(at.kSparse), True).is_coalesced()
    assert at.sparse_coo_tensor(indices, values, at.kDouble, at.kSparse, None, None).shape == (2,)
    with pytest.raises(RuntimeError, match="pin_memory"):
        at.zeros([2], None, None, None, True)
    with pytest.raises(TypeError, match="all of"):
        at.zeros([2], at.kFloat, at.kSparse)


def test_arguments_that_python_takes_by_keyword(x):
    assert_close(at.add(x, x, 2), 3 * x)
    assert_close(at.div(x, 4, "floor"), (x / 4).floor())
    assert_close(at.sum(x, at.kDouble), x.double().sum())
    assert_close(at.sum(x, [1], True, at.kDouble), x.double().sum(1, keepdim=True))
    assert_close(at.addmm(torch.ones(2, 2), x, x.t(), 2, 3), 2 + 3 * x @ x.t())


def test_out_forms(x):
    out, indices = torch.empty(0), torch.empty(0, dtype=torch.long)
    assert at.matmul_out(out, x, x.t()) is out
    assert_close(out, x @ x.t())
    assert at.cumsum_out(torch.empty(2, 3), x, 1).tolist() == [[1, -1, 2], [4, 4, -2]]
    assert at.max_out(torch.empty(0), x, -x).tolist() == x.abs().tolist()
    assert [part.tolist() for part in at.max_out(torch.empty(0), indices, x, 1)] == [[3, 4], [2, 0]]
    assert at.full_out(indices, [2], 5).tolist() == [5, 5]
    with pytest.raises(TypeError, match="out tensor"):
        at.zeros_out([2])


def test_from_blob():
    data, freed = np.arange(6), []
    tensor = at.from_blob(data, [3, 2], [1, 3], freed.append, at.kLong)
    column = tensor[:, 1].numpy()
    tensor[0, 1] = 9
    assert (tensor.tolist(), data[3]) == ([[0, 9], [1, 4], [2, 5]], 9)
    del tensor
    gc.collect()
    assert not freed
    del column
    assert freed[0] is data
    assert at.from_blob(bytearray(b"\0\0\x80?"), []).item() == 1
    assert at.from_blob(torch.ones(4, dtype=at.kBFloat16).data_ptr(at.kBFloat16), [2, 2]).sum() == 4
    assert at.from_blob(b"", [0, 3]).shape == (0, 3)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((np.zeros(6), [7]), "needs 56 bytes"),
        ((np.zeros(6), [2, 2], [5, 1]), "needs 56 bytes"),
        ((np.zeros(6), [2], [-1]), "non-negative strides"),
        ((np.zeros(6)[::2], [2]), "contiguous"),
        ((np.zeros(6), [2], at.kSparse), "strided CPU"),
        ((140737488355328, [2]), "bare address"),
    ],
)
def test_from_blob_never_reaches_past_its_data(args, message):
    with pytest.raises((RuntimeError, TypeError, ValueError), match=message):
        at.from_blob(*args)


def test_accessor(x):
    x.t().accessor(at.kFloat, 2)[2, 0] = 7
    assert x[0, 2] == 7
    with pytest.raises(RuntimeError, match="expected scalar type Double but found Float"):
        x.accessor(at.kDouble, 2)
    with pytest.raises(RuntimeError, match="expected 1 dims"):
        x.accessor(at.kFloat, 1)
    with pytest.raises(NotImplementedError, match="strided"):
        x.to_sparse().accessor(at.kFloat, 2)


def test_a_write_through_an_accessor_cannot_slip_a_bad_index_past_the_checks():
    matrix = torch.eye(2).to_sparse_csr()
    columns = matrix.col_indices().accessor(at.kLong, 1)
    columns[0] = 1
    assert matrix.to_dense().tolist() == [[0, 1], [0, 1]]
    columns[0] = 99
    with pytest.raises(RuntimeError, match="99"):
        matrix @ torch.ones(2)


def test_checking_macros():
    c10.TORCH_CHECK(torch.tensor(True))
    with pytest.raises(c10.Error, match=r"^size 3 of x$"):
        c10.TORCH_CHECK(False, "size ", 3, " of x")
    with pytest.raises(IndexError):
        c10.TORCH_CHECK_INDEX(0)
    with pytest.raises(RuntimeError, match="2 < 1"):
        c10.TORCH_CHECK_LT(2, 1)


def test_argument_checks(x):
    a, b = at.TensorArg(x, "a", 1), at.TensorArg(x.t().double(), "b", 2)
    absent = at.TensorArg(at.TensorBase(), "c", 3)
    assert not absent.tensor.defined()
    passing_and_failing = {
        at.checkDim: ((x, "a", 1, 2), (a, 3)),
        at.checkDimRange: ((a, 1, 3), (a, 0, 2)),
        at.checkSize: ((a, [2, 3]), (a, 1, 2)),
        at.checkNumel: ((a, 6), (a, 5)),
        at.checkScalarType: ((a, at.kFloat), (b, at.kFloat)),
        at.checkLayout: (([x], at.kStrided), (x, at.kSparse)),
        at.checkDeviceType: (([x], at.kCPU), ([x], at.kCUDA)),
        at.checkSameSize: ((a, a), (a, b)),
        at.checkAllSameType: (([absent, a, a],), ([a, absent, b],)),
        at.checkAllContiguous: (([a, absent],), ([a, b],)),
        at.checkAllDefined: (([a, b],), ([a, absent],)),
    }
    for check, (passing, failing) in passing_and_failing.items():
        check("my_op", *passing)
        with pytest.raises(RuntimeError, match="while checking arguments for my_op"):
            check("my_op", *failing)


def test_dispatch_macros():
    assert c10.AT_DISPATCH_FLOATING_TYPES(at.kDouble, "f") is at.kDouble
    assert c10.AT_DISPATCH_ALL_TYPES_AND2(at.kHalf, at.kBFloat16, at.kHalf, "f", c10.opmath_type) is at.kFloat
    cases = c10.AT_DISPATCH_CASE(at.kBool, lambda _: "bool"), c10.AT_DISPATCH_CASE_INTEGRAL_TYPES(c10.elementSize)
    assert [c10.AT_DISPATCH_SWITCH(dtype, "f", *cases) for dtype in (at.kBool, at.kShort)] == ["bool", 2]
    with pytest.raises(NotImplementedError, match="\"f\" not implemented for 'Half'"):
        c10.AT_DISPATCH_ALL_TYPES(at.kHalf, "f")
    with pytest.raises(TypeError, match="1 extra dtype"):
        c10.AT_DISPATCH_ALL_TYPES_AND(at.kHalf, "f", print)


@pytest.fixture
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


@pytest.mark.usefixtures("three_threads")
def test_parallel_for():
    together, calls = threading.Barrier(3, timeout=60), []

    def body(start, stop, log):
        together.wait()
        at.parallel_for(start, stop, 1, lambda *inner: log.append((at.get_thread_num(), *inner)))

    at.parallel_for(5, 15, 2, body, calls)
    assert sorted(calls) == [(0, 5, 9), (1, 9, 13), (2, 13, 15)]
    assert not at.in_parallel_region()
    for begin, end, grain, expected in ((0, 9, 9, [(0, 9)]), (0, 9, 5, [(0, 5), (5, 9)]), (4, 4, 0, [])):
        assert at.parallel_reduce(begin, end, grain, [], lambda *part: [part[:2]], list.__add__) == expected
    with pytest.raises(ZeroDivisionError):
        at.parallel_for(0, 9, 1, lambda start, _: 1 / (start - 6))


def test_what_five_real_extensions_use():
    functions = """empty zeros from_blob full cat zeros_like ones tensor randperm gather arange empty_like rand
        full_like matmul index_select_backward min randint multinomial stack where sort matmul_out cumsum_out"""
    methods = """size data_ptr dim numel device options contiguous sizes scalar_type stride narrow is_cuda is_contiguous
        dtype fill_ masked_fill_ view expand index_select clone max is_cpu scatter_ flatten unsqueeze true_divide_
        new_empty to gather view_as select sum toType transpose split_with_sizes div_ t pow_ mul_ scatter_add_ div cpu
        is_floating_point zero_ min cumprod ceil cumsum argmax itemsize uniform_ true_divide masked_fill add_
        unsqueeze_ split item detach random_ log topk isnan index_copy_"""
    assert [name for name in functions.split() if not hasattr(at, name)] == []
    assert [name for name in methods.split() if not hasattr(torch.Tensor, name)] == []


def test_a_subclass_of_options_is_options():
    class Options(at.TensorOptions):
        pass

    assert at.zeros([2], Options(at.kDouble)).scalar_type() == at.kDouble


def test_functions_take_by_position_what_cpps_methods_do(x):
    assert at.add(x, x, 2).equal(x * 3) and at.addcmul_(x.clone(), x, x, 2).equal(x + 2 * x * x)
    assert at.div(x, 2, "floor").equal((x / 2).floor())
    assert at.cumsum(x, 0, at.kDouble).dtype == at.sum(x, at.kDouble).dtype == at.kDouble
    assert at.clone(x.t(), at.MemoryFormat.Contiguous).is_contiguous()
    with pytest.raises(TypeError, match="pass alpha by keyword"):
        x.add(x, 2)


def test_methods_take_options(x):
    options = x.options().dtype(at.kLong)
    assert x.new_zeros([2], options).equal(x.new_full([2], 0, options)) and x.new_ones([1], options).dtype == at.kLong


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: at.add(x), r"^add\(\) missing .* 'other'"),
        (lambda x: x.add_(), r"^add_\(\) missing .* 'other'"),
        (lambda _: at.sin(), r"^sin\(\) missing .* 'input'"),
        (lambda x: x.mul(x, other=x), r"^mul\(\) got multiple values"),
    ],
)
def test_a_wrong_call_is_reported_under_the_ops_own_name(x, call, message):
    with pytest.raises(TypeError, match=message):
        call(x)


def test_the_rest_of_the_torch_namespace():
    assert at.autograd.Function is torch.autograd.Function and at.nn.functional is torch.nn.functional
    floats, chars = at.numeric_limits(at.kFloat), at.numeric_limits(at.kChar)
    assert floats.lowest() == -floats.max() and 0 < floats.min() < floats.epsilon() < floats.infinity()
    assert (chars.lowest(), chars.min(), chars.max()) == (-128, -128, 127)
