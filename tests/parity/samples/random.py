"""Random ops. test_random_stream.py follows the stream itself; these cover the ways of calling, and bad arguments."""

import torch

from tests.parity.tables import refused, samples


@samples("uniform_", "normal_", "random_", "bernoulli_", "exponential_", "cauchy_", "log_normal_", "geometric_")
def fills(name):
    good, bad = {
        "uniform_": ([{"from": -1, "to": 3}, {"to": 2}], [{"from": 2, "to": 1}, {"to": float("inf")}]),
        "normal_": ([{"mean": 2, "std": 0}], [{"std": -1}]),
        "random_": ([{"to": 4}, {"from": 2, "to": 9}, {"from": 3, "to": None}], [{"from": 3, "to": 3}]),
        "bernoulli_": ([{"p": torch.rand(3)}], [{"p": 1.5}, {"p": torch.full((3,), 2.0)}, {"p": torch.rand(4)}]),
        "exponential_": ([{"lambd": float("inf")}], [{"lambd": 0}]),
        "cauchy_": ([{"median": 1, "sigma": 2}], [{"sigma": 0}]),
        "log_normal_": ([{}], [{"std": 0}]),
        "geometric_": ([{"p": 0.4}], [{"p": 1}]),
    }[name]

    def fill(_torch, target, options):
        return getattr(target, name)(**options)

    for options in good + bad:
        yield fill, torch.zeros(2, 3), options
    for target in (torch.zeros(0), torch.zeros(()), torch.zeros(1).expand(3), torch.zeros(3, requires_grad=True)):
        yield fill, target, {"p": 1.0 if name == "bernoulli_" else 0.5} if "p" in good[0] else {}


@samples("rand", "randn", "randint", "randperm")
def factories(name):
    args = {"randint": (5, (2, 3)), "randperm": (6,)}.get(name, (2, 3))
    yield (lambda torch: getattr(torch, name)(*args, generator=torch.Generator().manual_seed(1)),)
    yield (lambda torch: getattr(torch, name)(*args, generator=torch.Generator(), dtype=torch.float64),)
    yield (lambda torch: getattr(torch, name)(*args, generator=3),)
    yield (lambda torch: getattr(torch, name)(*args[:-1], (-1,) if name == "randint" else -1),)
    yield (lambda torch: getattr(torch, name)(*args, device="meta").shape,)


@samples("randint")
def randint_bounds():
    yield (lambda torch: torch.randint(low=2, high=9, size=(4,)),)
    yield (lambda torch: torch.randint(2, high=9, size=[4]),)
    yield (lambda torch: torch.randint(torch.tensor(9), torch.Size([4])),)
    yield (lambda torch: torch.randint(300, (4,), dtype=torch.uint8),)
    yield (lambda torch: torch.randint(0, 5, 3),)


@samples("poisson")
def poisson():
    yield lambda torch, rates: torch.poisson(rates), torch.tensor([[0.0, 3.0], [12.0, 900.0]], dtype=torch.float64)
    yield lambda torch, rates: torch.poisson(rates), torch.tensor([-1.0])


@samples("multinomial", check=refused)
def bad_weights():
    for weights in ([0.0, 0.0], [1.0, -1.0], [1.0, float("nan")], [1.0], [[[1.0, 1.0]]], [1, 2]):
        yield lambda torch, weights: torch.multinomial(weights, 2), torch.tensor(weights)


@samples("_standard_gamma", "_sample_dirichlet")
def gamma_draws(name):
    for dtype in (torch.float32, torch.float64):
        concentration = torch.tensor([[0.01, 0.5, 1], [2, 30, 1e4]], dtype=dtype)
        yield lambda torch, input: (getattr(torch, name)(input), torch.randn(1)), concentration
