"""Optimizers follow torch's trajectories, and each library resumes from the other's checkpoints."""

import pytest
import torch

import atenshim
from atenshim.testing import assert_parity

CONFIGURATIONS = [
    ("SGD", {"lr": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.01, "momentum": 0.9, "nesterov": True, "maximize": True}),
    ("Adam", {"lr": 0.1}),
    ("Adam", {"lr": 0.1, "weight_decay": 0.1, "amsgrad": True, "maximize": True, "betas": (0.5, 0.6), "eps": 0.01}),
    ("AdamW", {"lr": 0.1, "weight_decay": 0.3}),
    ("Adamax", {"lr": 0.1, "weight_decay": 0.1}),
    ("NAdam", {"lr": 0.1, "weight_decay": 0.1, "decoupled_weight_decay": True}),
    ("RAdam", {"lr": 0.1, "betas": (0.8, 0.9), "eps": 0.01}),
    ("Adagrad", {"lr": 0.1, "lr_decay": 0.1, "weight_decay": 0.1, "initial_accumulator_value": 0.5}),
    ("RMSprop", {}),
    ("RMSprop", {"momentum": 0.5, "centered": True, "weight_decay": 0.1}),
    ("Adadelta", {"weight_decay": 0.1}),
    ("Rprop", {"etas": (0.4, 1.5), "step_sizes": (0.005, 0.02), "maximize": True}),
]
SPARSE_CONFIGURATIONS = [
    ("SGD", {"lr": 0.1}),
    ("SGD", {"lr": 0.1, "maximize": True}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.2}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True}),
    ("Adagrad", {"lr": 0.1, "lr_decay": 0.1, "initial_accumulator_value": 0.5}),
    ("SparseAdam", {"lr": 0.1, "eps": 0.01}),
    ("SparseAdam", {"lr": 0.1, "maximize": True}),
]


def descend(optimizer, steps):
    for _ in range(steps):
        for group in optimizer.param_groups:
            for param in group["params"]:
                param.grad = param.detach() * param.detach() - 0.3
        optimizer.step()


def parameters(torch, dtype):
    torch.manual_seed(0)
    shapes = [torch.rand(3, 4, dtype=dtype).t(), torch.rand(5, dtype=dtype), torch.rand((), dtype=dtype)]
    return [tensor.requires_grad_() for tensor in shapes[: 2 if dtype.is_complex else 3]]


def contents(optimizer):
    state = optimizer.state_dict()
    params = [param.detach() for group in optimizer.param_groups for param in group["params"]]
    return params, state["state"], repr(state["param_groups"]), repr(optimizer)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize(("name", "options"), CONFIGURATIONS)
def test_dense_trajectory(name, options, dtype):
    def run(torch):
        first, *rest = parameters(torch, getattr(torch, dtype))
        optimizer = getattr(torch.optim, name)([{"params": first, "lr": 0.03}, {"params": rest}], **options)
        descend(optimizer, 8)
        return contents(optimizer)

    assert_parity(run)


@pytest.mark.parametrize("transposed", [False, True])
def test_a_parameter_of_many_blocks(transposed):
    def run(torch):
        param = torch.rand(700, 500, dtype=torch.float64)
        optimizer = torch.optim.Adam([param.t() if transposed else param], lr=0.1, weight_decay=0.1)
        descend(optimizer, 2)
        return contents(optimizer)

    assert_parity(run)


@pytest.mark.parametrize(("sparse_dim", "transposed"), [(1, False), (1, True), (2, False)])
@pytest.mark.parametrize(("name", "options"), SPARSE_CONFIGURATIONS)
def test_sparse_gradients(name, options, sparse_dim, transposed):
    def run(torch):
        param = torch.rand(9, 9, dtype=torch.float64)
        param = param.t() if transposed else param
        optimizer = getattr(torch.optim, name)([param], **options)
        for count in (6, 3, 0, 12):
            values = torch.rand((count, 9)[: 3 - sparse_dim], dtype=torch.float64)
            param.grad = torch.sparse_coo_tensor(torch.randint(7, (sparse_dim, count)), values, (9, 9))
            optimizer.step()
        state = optimizer.state[param]
        return param, {key: value.to_dense() if torch.is_tensor(value) else value for key, value in state.items()}

    assert_parity(run)


def converted(value, source, library):
    if isinstance(value, source.Tensor):
        return library.tensor(value.detach().numpy())
    if isinstance(value, dict):
        return {key: converted(item, source, library) for key, item in value.items()}
    return [converted(item, source, library) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize(("writer", "reader"), [(torch, atenshim), (atenshim, torch)])
@pytest.mark.parametrize(("name", "options"), CONFIGURATIONS)
def test_resuming_from_the_other_library(name, options, writer, reader):
    params = parameters(writer, writer.float64)
    original = getattr(writer.optim, name)(params, **options)
    descend(original, 3)
    copies = converted(params, writer, reader)
    resumed = getattr(reader.optim, name)(copies)
    resumed.load_state_dict(converted(original.state_dict(), writer, reader))
    descend(original, 3)
    descend(resumed, 3)
    for param, copy in zip(params, copies, strict=True):
        assert copy.numpy() == pytest.approx(param.detach().numpy(), rel=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"lr": 0.1, "max_iter": 6},
        {"lr": 0.3, "history_size": 2, "max_iter": 5, "max_eval": 4},
        *({"lr": lr, "line_search_fn": "strong_wolfe", "max_iter": 7} for lr in (1e-3, 0.1, 1, 30)),
        {"line_search_fn": "strong_wolfe", "max_iter": 100},
    ],
)
def test_lbfgs_on_rosenbrock(options):
    def run(torch):
        x, y = (torch.rand(3, dtype=torch.float64).mul_(-2).requires_grad_() for _ in range(2))
        unused = torch.ones(2, dtype=torch.float64, requires_grad=True)
        optimizer, losses = torch.optim.LBFGS([x, y, unused], **options), []

        def closure():
            optimizer.zero_grad()
            loss = ((1 - x) ** 2 + 10 * (y - x**2) ** 2).sum()
            loss.backward()
            losses.append(loss.detach())
            return loss

        firsts = [optimizer.step(closure).detach() for _ in range(3)]
        state = optimizer.state[x]
        return x.detach(), y.detach(), firsts, losses, state["n_iter"], state["func_evals"]

    assert_parity(run)


@pytest.mark.parametrize(
    "call",
    [
        lambda torch, _: torch.optim.SGD([]),
        lambda torch, p: torch.optim.SGD(p),
        lambda torch, _: torch.optim.SGD([1.0]),
        lambda torch, p: torch.optim.SGD([p * 2]),
        lambda torch, p: torch.optim.SGD([{"params": {p}}]),
        lambda torch, p: torch.optim.SGD([{"params": p}, {"params": p}]),
        lambda torch, p: torch.optim.SGD([p], lr=-1),
        lambda torch, p: torch.optim.SGD([p], nesterov=True),
        lambda torch, p: torch.optim.Adam([p], betas=(1.0, 0.5)),
        lambda torch, p: torch.optim.Adam([p], eps=float("nan")),
        lambda torch, p: torch.optim.Adadelta([p], rho=2),
        lambda torch, p: torch.optim.SparseAdam([p], lr=0),
        lambda torch, p: torch.optim.Adam([p]).load_state_dict(torch.optim.Adam([p, p.detach()]).state_dict()),
        lambda torch, p: (setattr(p, "grad", torch.ones(2).to_sparse()), torch.optim.Adam([p]).step()),
        lambda torch, p: (setattr(p, "grad", torch.ones(2)), torch.optim.SparseAdam([p]).step()),
    ],
)
def test_refusals(call):
    raised = []
    for library in (atenshim, torch):
        with pytest.raises((TypeError, ValueError, RuntimeError)) as caught:
            call(library, library.ones(2, requires_grad=True))
        raised.append(caught.type)
    assert raised[0] is raised[1]
