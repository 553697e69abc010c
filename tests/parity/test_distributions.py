"""Distributions against torch's: seeded samples, densities, moments, divergences and their gradients."""

import contextlib
import itertools

import pytest

import atenshim
from atenshim.testing import assert_parity
from tests.parity.samples.nn import randn

REAL, POSITIVE = randn(2, 3), (randn(3).detach().abs() + 0.3).requires_grad_()


def covariance(x):
    return x.unsqueeze(-1) * x.unsqueeze(-2) + (1 + x.square()).diag_embed()


def squashed(d, x, s):
    maps = [d.AffineTransform(x, -s, event_dim=1), d.SoftplusTransform(), d.PowerTransform(s), d.ExpTransform().inv]
    return d.TransformedDistribution(d.Normal(0, s), [*maps, d.TanhTransform(cache_size=1)])


LAWS = {
    **{
        name: lambda d, x, s, name=name: getattr(d, name)(x, s)
        for name in ("Normal", "Laplace", "Cauchy", "Gumbel", "LogNormal")
    },
    **{
        name: lambda d, _, s, name=name: getattr(d, name)(s * 9)
        for name in ("Exponential", "Poisson", "HalfNormal", "Chi2")
    },
    **{name: lambda d, x, s, name=name: getattr(d, name)(x.exp(), s) for name in ("Gamma", "Beta")},
    **{
        name: lambda d, x, _, name=name: getattr(d, name)(logits=x)
        for name in ("Bernoulli", "Geometric", "OneHotCategorical")
    },
    "Categorical": lambda d, x, s: d.Categorical(x.exp() * s),
    "OneHotCategoricalStraightThrough": lambda d, _, s: d.OneHotCategoricalStraightThrough(s),
    "Multinomial": lambda d, x, _: d.Multinomial(7, logits=x),
    "Uniform": lambda d, x, s: d.Uniform(-x.abs(), s + 1),
    "StudentT": lambda d, x, s: d.StudentT(s + 2, x, 2),
    "Dirichlet": lambda d, x, s: d.Dirichlet(x.exp() * s),
    "NegativeBinomial": lambda d, x, s: d.NegativeBinomial(s * 5, x.sigmoid()),
    "RelaxedBernoulli": lambda d, x, s: d.RelaxedBernoulli(s[0] + 1, logits=x),
    "RelaxedOneHotCategorical": lambda d, x, s: d.RelaxedOneHotCategorical(s[0] + 1, x.exp()),
    "MultivariateNormal": lambda d, x, s: d.MultivariateNormal(x, covariance(s)),
    "by precision": lambda d, x, s: d.MultivariateNormal(s, precision_matrix=covariance(x)),
    "by factor": lambda d, x, s: d.MultivariateNormal(x, scale_tril=covariance(s).tril()),
    "Independent": lambda d, x, s: d.Independent(d.Normal(x, s), 1),
    "MixtureSameFamily": lambda d, x, s: d.MixtureSameFamily(d.Categorical(x.exp()), d.Normal(x, s)),
    "TransformedDistribution": squashed,
}
IMPLICIT = ("Gamma", "Beta", "Dirichlet", "Chi2", "StudentT")  # id: implicit-slopes


def test_every_law_is_compared():
    laws = {name for name, law in vars(atenshim.distributions).items() if hasattr(law, "rsample")}
    assert laws - LAWS.keys() == {"Distribution", "ExponentialFamily"}


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize("is_expanded", [False, True])
def test_law(name, is_expanded):
    def describe(torch, *parameters):
        law = LAWS[name](torch.distributions, *parameters)
        law = law.expand((2, *law.batch_shape)) if is_expanded else law
        sample = law.sample((4,))
        facts = {"sample": sample, "log_prob": law.log_prob(sample), "shapes": (law.batch_shape, law.event_shape)}
        for quantity in ("mean", "variance", "stddev"):
            with contextlib.suppress(NotImplementedError):
                facts[quantity] = getattr(law, quantity).detach()
        with contextlib.suppress(NotImplementedError):
            facts["mode"] = law.mode.detach()
        if name != "Multinomial":
            with contextlib.suppress(NotImplementedError):
                facts["entropy"] = law.entropy()
        if not law.event_shape:
            with contextlib.suppress(NotImplementedError):
                facts["cdf"] = law.cdf(sample).detach()
                facts["icdf"] = law.icdf(facts["cdf"])
        if law.has_enumerate_support:
            facts["values"] = law.enumerate_support(), law.enumerate_support(False)
        if law.has_rsample and name not in IMPLICIT:
            facts["rsample"] = law.rsample()
        return facts, law.has_rsample, law.support.is_discrete, law.support.event_dim, torch.rand(1)

    assert_parity(describe, REAL, POSITIVE, rtol=1e-6, atol=1e-7)  # torch's trigamma is off by about 1e-9


@pytest.mark.parametrize("name", IMPLICIT)
def test_implicit_gradients(name):
    assert_parity(
        lambda torch, *args: LAWS[name](torch.distributions, *args).rsample((2,)), REAL, POSITIVE, rtol=5e-3, atol=1e-3
    )


def test_divergences():
    compared = 0
    for first, second in itertools.product(LAWS.values(), repeat=2):

        def divergence(torch, x, s, first=first, second=second):
            d = torch.distributions
            return d.kl_divergence(first(d, x, s), second(d, x.cos(), s + 0.5))

        with contextlib.suppress(NotImplementedError):
            divergence(atenshim, *(atenshim.from_torch(parameter.detach()) for parameter in (REAL, POSITIVE)))
            assert_parity(divergence, REAL.detach(), POSITIVE.detach())
            compared += 1
    assert compared >= len(atenshim.distributions.kl._KL_REGISTRY)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda d, x: d.Normal(x, x),
        lambda d, x: d.Normal(x, "1"),
        lambda d, x: d.Normal(x, 1).log_prob(x.T),
        lambda d, x: d.Uniform(x, x),
        lambda d, x: d.Bernoulli(x, x),
        lambda d, x: d.Bernoulli(logits=x).log_prob(x),
        lambda d, x: d.Categorical(x),
        lambda d, x: d.Beta(x, 1),
        lambda d, x: d.OneHotCategorical(x),
        lambda d, x: d.MultivariateNormal(x, x.T @ x - 5),
        lambda d, x: d.Poisson(1).log_prob(x),
    ],
)
def test_misuse(misuse):
    assert_parity(lambda torch, x: misuse(torch.distributions, x), REAL, raises=ValueError)


def test_a_law_of_ones_own():
    def run(torch, rate):
        d = torch.distributions

        class Wait(d.ExponentialFamily):
            arg_constraints = {"rate": d.constraints.positive}  # noqa: RUF012
            _mean_carrier_measure = 0
            _natural_params = property(lambda self: (-self.rate,))

            def __init__(self, rate):
                self.rate = rate
                super().__init__(rate.shape)

            def _log_normalizer(self, x):
                return -(-x).log()

        d.register_kl(Wait, d.Normal)(lambda p, q: p.rate + q.loc)
        return repr(Wait(rate)), Wait(rate).entropy().detach(), d.kl_divergence(Wait(rate), d.Normal(1, 2))

    assert_parity(run, POSITIVE)


def test_under_vmap():
    def run(torch, x, s):
        return torch.vmap(torch.func.grad(lambda x: torch.distributions.Normal(x, s).log_prob(s).sum()))(x)

    assert_parity(run, REAL, POSITIVE)
