"""torch.func's transforms, alone and nested, against torch's."""

import pytest

from atenshim.testing import assert_parity
from tests.parity.samples.nn import randn

X, W = randn(4, 3), randn(3, 2)


def layer(x, w):
    return (x @ w).tanh() * x.sum()


def loss(x, w):
    return layer(x, w).pow(2).sum()


def nests(x, w):
    return {"out": layer(x["in"], w), "norm": (w.norm() * x["in"].norm(),)}, w * 2


TRANSFORMS = [
    lambda f, x, w: f.grad(loss)(x, w),
    lambda f, x, w: f.grad(loss, (-1, 0))(x, w),
    lambda f, x, w: f.grad(lambda x, scale: (loss(x, w) * scale, x.exp()), has_aux=True)(x, scale=2),
    lambda f, x, w: f.grad_and_value(lambda pair: (loss(*pair), pair[0]), has_aux=True)([x, w]),
    lambda f, x, _: f.grad(lambda y: (y * x).sum())(x),
    lambda f, x, w: f.jacrev(lambda x, _: (x.sin(), x.new_ones(2)), (0, 1))(x.detach(), w.detach()),
    lambda f, x, w: f.grad(lambda x: f.grad(lambda w: loss(x, w))(w).sin().sum())(x),
    lambda f, x, w: (lambda out, pull: (out, pull(out), f.vmap(pull)(out.expand(2, 4, 2))))(*f.vjp(layer, x, w)),
    lambda f, x, w: f.jvp(layer, (x, w), (x.cos(), w * 2)),
    lambda f, x, w: f.jvp(nests, ({"in": x}, w), ({"in": x}, w), has_aux=True),
    lambda f, x, w: f.jacrev(nests, (0, 1), has_aux=True)({"in": x}, w),
    lambda f, x, w: f.jacfwd(nests, 1, True)({"in": x}, w),
    lambda f, x, w: f.jacfwd(layer, (0, 1))(x, w),
    lambda f, x, w: f.hessian(loss, (0, 1))(x[0], w),
    lambda f, x, w: f.jacfwd(f.jacfwd(layer, 1), 1)(x, w),
    lambda f, x, w: f.vmap(f.grad(loss, (0, 1)), (0, None))(x, w),
    lambda f, x, w: f.vmap(f.jacrev(f.jacrev(loss)), (0, None), 1, chunk_size=3)(x, w),
    lambda f, x, w: f.vmap(f.vmap(f.grad(lambda a, b: (a * b).sin()), (None, 0)), (0, None))(x[0], w[0]),
    lambda f, x, w: f.vmap(lambda t: f.jvp(layer, (x[0], w), (t, w)))(x),
    lambda f, x, w: f.grad(lambda w: f.vmap(f.grad(loss), (0, None))(x, w).sum())(w),
    lambda f, x, w: f.jacrev(f.vmap(layer, (0, None)), 1)(x, w),
    lambda f, x, w: f.vmap(f.grad(lambda row: f.vmap(lambda c: (row * c).sum().sin(), 1)(w).prod()))(x),
    lambda f, x, w: f.vmap(nests, ({"in": 0}, None), (0, None))({"in": x}, w),
]


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("is_tracked", [False, True])
def test_transform(transform, is_tracked):
    assert_parity(lambda torch, *args: transform(torch.func, *args), *(t if is_tracked else t.detach() for t in (X, W)))


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda f, x: f.grad(lambda x: x)(x), RuntimeError),
        (lambda f, x: f.grad(loss, 2)(x, x), RuntimeError),
        (lambda f, x: f.grad(lambda x: x.sum(), has_aux=True)(x), RuntimeError),
        (lambda f, x: f.grad(lambda x: x.sum())(x.long()), RuntimeError),
        (lambda f, x: f.jvp(lambda x: x, (x,), (x[0],)), RuntimeError),
        (lambda f, x: f.vmap(loss)(x, x.T), ValueError),
        (lambda f, x: f.vmap(loss, (0,))(x, x), ValueError),
        (lambda f, x: f.vmap(loss, 2)(x, x), ValueError),
        (lambda f, x: f.vmap(loss)(x, 1.0), ValueError),
        (lambda f, x: f.vmap(lambda _: 1)(x), ValueError),
        (lambda f, x: f.vmap(lambda x: x.sum(1))(x), IndexError),
    ],
)
def test_misuse(misuse, error):
    assert_parity(lambda torch, x: misuse(torch.func, x), X, raises=error)


@pytest.mark.parametrize("randomness", ["same", "different"])
def test_randomness(randomness):
    def run(torch, x):
        def noisy(row):
            return row + torch.randn(5)[:3], torch.rand_like(row), torch.nn.functional.dropout(row)

        return torch.vmap(noisy, randomness=randomness)(x), torch.rand(1)

    assert_parity(run, X, rtol=1e-5, atol=1e-6)


def test_modules_as_functions():
    def run(torch, x):
        nn, func = torch.nn, torch.func
        models = [nn.Sequential(nn.Linear(3, 3), nn.Tanh(), nn.Linear(3, 3)).double() for _ in range(2)]
        for model in models:
            model[2].weight = model[0].weight
        ensemble = func.vmap(lambda *state: func.functional_call(model, state, x))(*func.stack_module_state(models))
        parameters = {name: parameter.detach() for name, parameter in model.named_parameters()}
        gradient = func.grad(lambda parameters, row: func.functional_call(model, parameters, row, strict=True).sum())
        return ensemble, func.vmap(gradient, (None, 0))(parameters, x), model(x)

    assert_parity(run, X, rtol=1e-5, atol=1e-6)
