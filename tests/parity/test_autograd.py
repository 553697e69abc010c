"""The autograd namespace, run on both libraries."""

import pytest
import torch

from atenshim.testing import assert_parity

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def leaf(*shape, dtype=torch.float64):
    return torch.rand(shape, dtype=dtype, generator=torch.Generator().manual_seed(len(shape))).requires_grad_()


def function_of(torch, forward, backward, setup_context=None):
    methods = {"forward": forward, "backward": backward, "setup_context": setup_context}
    return type("Custom", (torch.autograd.Function,), {k: staticmethod(v) for k, v in methods.items() if v}).apply


def raised(call):
    with pytest.raises((RuntimeError, TypeError, ValueError)) as caught:
        call()
    return caught.type.__name__


def saving_input_and_output(torch, x):
    def forward(ctx, x, scale):
        ctx.save_for_backward(x, None, result := (x * x * scale).exp())
        ctx.scale = scale
        return result

    def backward(ctx, grad):
        x, _, result = ctx.saved_tensors
        return grad * result * 2 * x * ctx.scale, None, None

    y = function_of(torch, forward, backward)(x, 0.5)
    return y.grad_fn.name(), torch.autograd.grad(y.sum(), x, create_graph=True)


def separate_context(torch, x):
    seen = []

    def setup_context(ctx, inputs, output):
        seen.append((len(inputs), ctx.needs_input_grad, len(output)))
        ctx.power = inputs[1]
        ctx.save_for_backward(inputs[0])

    def backward(ctx, grad, _):
        return grad * ctx.power * ctx.saved_tensors[0] ** (ctx.power - 1), None

    apply = function_of(torch, lambda x, power=2: (x**power, "note"), backward, setup_context)
    return apply(x), apply(x, power=3), apply(x.detach())[0].requires_grad, seen


def unused_outputs(torch, x):
    seen = []

    def forward(ctx, x, materialize):
        ctx.set_materialize_grads(materialize)
        ctx.mark_non_differentiable(plain := x + 1)
        return x * 2, x * 3, plain, x.argmax(), 7

    def backward(_ctx, *grads):
        seen.append(grads)
        return grads[0] * 2, None

    for materialize in (True, False):
        outputs = function_of(torch, forward, backward)(x, materialize)
        torch.autograd.grad(outputs[0].sum(), x)
    return seen, [output.requires_grad for output in outputs[:4]]


def returning_the_input(torch, x):
    same = function_of(torch, lambda _ctx, x: x, lambda _ctx, grad: -grad)(x)
    viewed = function_of(torch, lambda _ctx, x: x.view_as(x), lambda _ctx, grad: 3 * grad)(hidden := x * 2)
    return same, viewed, hidden, same is x, x.is_leaf, raised(lambda: viewed.add_(1))


def writing_to_the_input(torch, x):
    def forward(ctx, x):
        ctx.mark_dirty(x)
        ctx.save_for_backward(x)
        return x.exp_()

    apply = function_of(torch, forward, lambda ctx, grad: grad * ctx.saved_tensors[0])
    whole, part = x * 1, x * 1
    apply(part[1:])
    return apply(whole) is whole, whole, part, raised(lambda: apply(x.detach().clone().requires_grad_()))


def saving_a_sparse_tensor(torch, x):
    def forward(ctx, indices, values, dense):
        ctx.save_for_backward(matrix := torch.sparse_coo_tensor(indices, values, (2, 3)), dense)
        return matrix @ dense

    def backward(ctx, grad):
        matrix, dense = ctx.saved_tensors
        rows, columns = matrix._indices()
        return None, (grad[rows] * dense[columns]).sum(1), matrix.t() @ grad

    return function_of(torch, forward, backward)(torch.tensor([[0, 1, 1], [2, 0, 0]]), x[0], x)


def differentiable_once(torch, x):
    backward = torch.autograd.function.once_differentiable(lambda _ctx, grad: grad * 2)
    y = function_of(torch, lambda _ctx, x: x * 2, backward)(x)
    (slope,) = torch.autograd.grad((y * y).sum(), x, create_graph=True)
    return slope.detach(), raised(slope.sum().backward)


def bad_backwards(torch, x):
    returns = [lambda g: (g,), lambda g: (g, g), lambda g: (g, None, g), lambda g: (g[:2], None), lambda _: (1, None)]
    results = [function_of(torch, lambda _c, x, k: x * k, lambda _c, g, f=f: f(g))(x, 2).sum() for f in returns]
    return [raised(result.backward) for result in results]


def grad_options(torch, x):
    grad, other, hidden = torch.autograd.grad, x.detach().requires_grad_(), x * x
    return (
        grad([hidden.sum(), hidden.sin()], [hidden, x, x], [None, x.detach()], retain_graph=True),
        grad(hidden.sum(), [x, other], allow_unused=True, retain_graph=True),
        grad(hidden.sum(), other, materialize_grads=True),
        grad(hidden[0], x, torch.eye(3, dtype=x.dtype), is_grads_batched=True),
        grad(x, x, x.detach()),
        x.grad,
    )


def chosen_inputs(torch, x):
    a, b = (x.detach().requires_grad_() for _ in range(2))
    hidden = a * b
    torch.autograd.backward([hidden.exp().sum(), b.sum()], inputs=[a, hidden])
    return a.grad, b.grad, hidden.grad


def node_hooks(_torch, x):
    a, b, seen = x.detach().requires_grad_(), x[0].detach().requires_grad_(), []
    y = a * b
    y.register_hook(lambda grad: grad + 1)
    y.grad_fn.register_prehook(lambda grads: (grads[0] * 2,))
    y.grad_fn.register_hook(lambda inputs, outputs: seen.append((inputs, outputs)))
    y.grad_fn.register_hook(lambda inputs, _: (inputs[0] * 5, inputs[1]))
    y.grad_fn.register_hook(lambda *_: 1 / 0).remove()
    y.grad_fn.next_functions[1][0].register_prehook(lambda grads: (-grads[0],))
    y.sum().backward()
    return a.grad, b.grad, seen


def packing_saved_tensors(torch, x):
    with torch.autograd.graph.saved_tensors_hooks(
        lambda saved: saved.detach().numpy() * 2, lambda a: torch.tensor(a / 2)
    ):
        y = (x * x.exp()).sin()
    return torch.autograd.grad(y.sum(), x, create_graph=True)


def variables(torch, x):
    variable = torch.autograd.Variable
    fresh = variable(x * 2, requires_grad=True)
    return variable(x), fresh.is_leaf, isinstance(x, variable), isinstance(1, variable), raised(lambda: variable([1]))


@pytest.mark.parametrize(
    "program",
    [
        saving_input_and_output,
        separate_context,
        unused_outputs,
        returning_the_input,
        writing_to_the_input,
        saving_a_sparse_tensor,
        differentiable_once,
        bad_backwards,
        grad_options,
        chosen_inputs,
        node_hooks,
        packing_saved_tensors,
        variables,
    ],
)
def test_programs(program):
    assert_parity(program, leaf(3, 3))


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("name", ["jacobian", "hessian", "vjp", "jvp", "vhp", "hvp"])
def test_functional(name, create_graph):
    def run(torch, x, y):
        def scalar(x, y):
            return (x.sin() @ y**3).sum()

        def pair(x, y):
            return x.exp() @ y, y * y

        call = getattr(torch.autograd.functional, name)
        if name in ("jacobian", "hessian"):
            both = call(pair if name == "jacobian" else scalar, (x, y), create_graph)
            return both, call(lambda y: scalar(x.detach(), y), y, create_graph)
        vectors = (x[:, 0].detach(), y.detach()) if name == "vjp" else (x.detach(), y.detach())
        both = call(pair if name.endswith(("jp", "jvp")) else scalar, (x, y), vectors, create_graph)
        strict = raised(lambda: call(lambda x, _: (x**3).sum(), (x, y), *[vectors] * (name != "vjp"), strict=True))
        return both, call(lambda x: x**3, x[0, 0], None, create_graph), strict

    assert_parity(run, leaf(2, 3), leaf(3))


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("fast_mode", [False, True])
def test_gradcheck_tells_right_from_wrong(dtype, fast_mode):
    def run(torch, x):
        def square(derivative):
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return x * x

            return function_of(torch, forward, lambda ctx, grad: grad * derivative(ctx.saved_tensors[0]))

        derivatives = [
            lambda x: 2 * x.conj(),
            lambda x: 2 * x,
            lambda x: 3 * x,
            lambda x: 2 * x.t(),
            lambda x: 2 * x.conj().detach(),
        ]
        functions = [*map(square, derivatives), lambda x: (x.abs(), x.exp().t(), x.real.argmax())]
        checks = (torch.autograd.gradcheck, torch.autograd.gradgradcheck)
        verdicts = [check(f, (x,), raise_exception=False, fast_mode=fast_mode) for f in functions for check in checks]
        return verdicts, raised(lambda: checks[0](functions[2], x)), raised(lambda: checks[0](torch.exp, x.detach()))

    assert_parity(run, leaf(2, 2, dtype=dtype))


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
@pytest.mark.parametrize("masked", [False, True])
def test_gradcheck_of_sparse_inputs(layout, masked):
    def run(torch, dense, layout):
        matrix = dense.detach().triu().to_sparse(layout=layout).requires_grad_()
        check, options = torch.autograd.gradcheck, {"masked": masked, "raise_exception": False}
        return (
            check(lambda a: a.to_dense(masked_grad=masked).exp(), matrix, **options),
            check(torch.sparse.mm, (matrix, dense), **options),
            torch.sparse.as_sparse_gradcheck(check)(lambda a: a * 2, matrix, **options),
            torch.sparse.as_sparse_gradcheck(check)(torch.sparse.mm, (matrix, dense), **options),
        )

    assert_parity(run, leaf(3, 3), layout)
