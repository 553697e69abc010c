import gc
import weakref

import pytest

import atenshim as torch
from atenshim.utils.checkpoint import checkpoint, checkpoint_sequential
from tests.compat.racing import race


class Exp(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(result := x.exp())
        return result

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0]


@pytest.fixture
def _no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("_no_collector")
def test_a_long_chain_runs_and_frees():
    x = torch.zeros(1, requires_grad=True)
    y = x + 1
    first = weakref.ref(y.grad_fn)
    for _ in range(100_000):
        y = y + x
    y.backward()
    assert x.grad.item() == 100_001
    del y
    assert first() is None


def written_through_a_view(x):
    y = x * 1
    y[0].mul_(y[1].clone())
    return y.exp_()


def retained(x):
    (y := x.tanh()).retain_grad()
    y.register_hook(lambda grad: grad * 2)
    return y


@pytest.mark.usefixtures("_no_collector")
@pytest.mark.parametrize("differentiate", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        torch.exp,
        Exp.apply,
        written_through_a_view,
        retained,
        lambda x: torch.sparse.mm(x.to_sparse(), x),
        lambda x: checkpoint(lambda x: Exp.apply(x).sin(), x * 2),
    ],
)
def test_a_graph_frees_without_the_collector(function, differentiate):
    x = torch.ones(2, 2, requires_grad=True)
    y = function(x)
    if differentiate:
        y.sum().backward(retain_graph=True)
    references = [weakref.ref(item) for item in (x, y, y.grad_fn)]
    del x, y
    assert [reference() for reference in references] == [None] * 3


def test_backward_frees_what_was_saved():
    hidden = torch.ones(3, requires_grad=True) * 2
    loss, memory = hidden.sin().sum(), weakref.ref(hidden._array)
    del hidden
    assert memory() is not None
    loss.backward()
    assert memory() is None


@pytest.mark.parametrize("size", [3, 50_000])
def test_threads_share_leaves_and_keep_their_own_modes(size):
    dense, table = torch.ones(size, requires_grad=True), torch.ones(4, 2, requires_grad=True)
    modes = [torch.enable_grad(), torch.no_grad(), torch.enable_grad(), torch.inference_mode()]

    def work(number):
        with modes[number % 4]:
            for _ in range(40):
                loss = (dense * 2).sum() + torch.nn.functional.embedding(torch.tensor([1]), table, sparse=True).sum()
                assert loss.requires_grad == (number % 2 == 0)
                if loss.requires_grad:
                    loss.backward()

    race(work, threads=8)
    assert dense.grad.unique().tolist() == [320]
    assert table.grad.to_dense()[1].tolist() == [160, 160]


@pytest.mark.parametrize("size", [3, 50_000])
def test_no_grad_shares_memory_with_anything(size):
    a, b, c = (torch.ones(size, requires_grad=True) for _ in range(3))
    seed, seen = torch.ones(size), []
    c.register_hook(lambda grad: seen.append(grad.numpy()[1:]))
    ((a + b) * 2 + c * 3).backward(seed)
    (d := torch.ones(size, requires_grad=True)).view(size).backward(seed)
    for leaf in (a, b, c, d):
        leaf.grad += 1
    assert [tensor[-1].item() for tensor in (a.grad, b.grad, c.grad, d.grad, seed, seen[0])] == [3, 3, 4, 2, 1, 3]


@pytest.mark.parametrize("size", [50_000, 500_000])
def test_a_large_gradient_becomes_grad_without_a_copy(size):
    x, addresses = torch.ones(size, requires_grad=True), []
    x.register_hook(lambda grad: addresses.append(grad.data_ptr()))
    (x * x.detach()).backward(torch.ones(size))
    assert addresses == [x.grad.data_ptr()]


def backward_twice(x):
    loss = x.sin().sum()
    loss.backward()
    loss.backward()


def backward_after_a_write(x):
    y = x.exp()
    y += 1
    y.sum().backward()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (backward_twice, "SinBackward0 cannot run a second time"),
        (backward_after_a_write, "modified by an inplace operation"),
        (lambda x: (x * 2).backward(), "unless the output is a real scalar"),
        (lambda x: x.detach().sum().backward(), "does not require grad"),
        (lambda x: (x * 2).backward(torch.ones(3)), "Mismatch"),
        (lambda x: x.add_(1), "a leaf Variable"),
        (lambda x: x.sum().backward(inputs=[]), "cannot be empty"),
        (lambda x: torch.autograd.grad(x.sum(), [x, x * 2]), "do not depend on input 1"),
        (lambda x: torch.autograd.backward([x.sum()], [None, None]), "1 tensors and 2 gradients"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(RuntimeError, match=message):
        misuse(torch.ones(2, requires_grad=True))
    assert torch.is_grad_enabled()


def test_anomaly_detection_names_the_forward_call():
    def culprit():
        return (torch.zeros(1, requires_grad=True).sqrt() * 0).sum()

    with (
        pytest.warns(UserWarning, match="in culprit"),
        pytest.raises(RuntimeError, match="'SqrtBackward0' returned nan"),
        torch.autograd.detect_anomaly(),
    ):
        culprit().backward()
    assert not torch.is_anomaly_enabled()
    with torch.autograd.set_detect_anomaly(True, check_nan=False):
        culprit().backward()


@pytest.mark.parametrize(
    "wrapped",
    [
        lambda layer, x: checkpoint(lambda x: layer(layer(x)), x, use_reentrant=False),
        lambda layer, x: checkpoint(lambda x: layer(checkpoint(layer, x)), x),
        lambda layer, x: checkpoint_sequential([layer, layer], 2, x),
    ],
)
def test_checkpoint_gives_the_same_derivatives_and_random_numbers(wrapped):
    def run(call):
        torch.manual_seed(0)
        x, weight = torch.rand(5, requires_grad=True), torch.rand(5, requires_grad=True)
        y = call(lambda x: torch.nn.functional.dropout(Exp.apply(x * weight), 0.3).tanh(), x)
        (slope,) = torch.autograd.grad(y.sum(), x, create_graph=True)
        slope.sum().backward()
        return [tensor.tolist() for tensor in (y, slope, x.grad, weight.grad, torch.rand(1))]

    for got, expected in zip(run(wrapped), run(lambda layer, x: layer(layer(x))), strict=True):
        assert got == pytest.approx(expected, rel=1e-5)


def test_checkpoint_keeps_no_intermediate():
    memories = []

    def function(x):
        memories.append(weakref.ref((hidden := x * 2)._array))
        return hidden.sin()

    result = checkpoint(function, torch.ones(3, requires_grad=True))
    assert result.requires_grad
    assert memories[0]() is None


def test_a_functions_result_can_be_written_to_when_it_views_a_temporary():
    class Doubled(torch.autograd.Function):
        forward = staticmethod(lambda _ctx, x: (x * 2).view(-1))
        backward = staticmethod(lambda _ctx, grad: (grad * 2).view(1, 2))

    x = torch.tensor([[-1.0, 1.0]], requires_grad=True)
    Doubled.apply(x).relu_().sum().backward()
    assert x.grad.tolist() == [[0, 2]]


def test_gradcheck_catches_a_backward_that_ignores_its_gradient():
    class Forgetful(torch.autograd.Function):
        @staticmethod
        def forward(_ctx, x):
            return x.sum()

        @staticmethod
        def backward(_ctx, _incoming):
            return torch.ones(2, dtype=torch.float64)

    with pytest.raises(RuntimeError, match="not multiplied"):
        torch.autograd.gradcheck(Forgetful.apply, torch.ones(2, dtype=torch.float64, requires_grad=True))
