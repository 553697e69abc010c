"""Kullback-Leibler divergences in closed form."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

import atenshim
from atenshim._core.tensor import Tensor
from atenshim.distributions.bernoulli import Bernoulli
from atenshim.distributions.beta import Beta
from atenshim.distributions.categorical import Categorical
from atenshim.distributions.cauchy import Cauchy
from atenshim.distributions.dirichlet import Dirichlet, log_beta, mean_logs
from atenshim.distributions.distribution import Distribution
from atenshim.distributions.exponential import Exponential
from atenshim.distributions.gamma import Gamma
from atenshim.distributions.geometric import Geometric
from atenshim.distributions.gumbel import Gumbel
from atenshim.distributions.independent import Independent
from atenshim.distributions.laplace import Laplace
from atenshim.distributions.multivariate_normal import MultivariateNormal, log_volume, whitened
from atenshim.distributions.normal import Normal
from atenshim.distributions.one_hot_categorical import OneHotCategorical
from atenshim.distributions.poisson import Poisson
from atenshim.distributions.transformed_distribution import TransformedDistribution
from atenshim.distributions.uniform import Uniform
from atenshim.distributions.utils import _sum_rightmost, euler_constant
from atenshim.nn.functional import logsigmoid

Formula = TypeVar("Formula", bound=Callable[[Any, Any], Tensor])
_KL_REGISTRY: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[Formula], Formula]:
    """A decorator that makes `formula(p, q)` the divergence of these two classes and of their subclasses."""
    if not all(isinstance(kind, type) and issubclass(kind, Distribution) for kind in (type_p, type_q)):
        raise TypeError(f"register_kl takes two subclasses of Distribution, not {type_p!r} and {type_q!r}")

    def register(formula: Formula) -> Formula:
        _KL_REGISTRY[type_p, type_q] = formula
        return formula

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """KL(p || q) for each pair of laws in the batch, by the formula for the nearest classes of `p` and then of `q`."""
    for type_p in type(p).__mro__:
        for type_q in type(q).__mro__:
            if formula := _KL_REGISTRY.get((type_p, type_q)):
                return formula(p, q)
    raise NotImplementedError(f"no KL divergence of {type(p).__name__} from {type(q).__name__}; see register_kl")


def _weighted(p: Tensor, q: Tensor, log_ratio: Tensor) -> Tensor:
    """p * log(p / q), with its limits where either chance is zero."""
    return (p * log_ratio.masked_fill(p == 0, 0)).masked_fill((q == 0) & (p != 0), math.inf)


@register_kl(Bernoulli, Bernoulli)
def _bernoullis(p: Bernoulli, q: Bernoulli) -> Tensor:
    success = _weighted(p.probs, q.probs, logsigmoid(p.logits) - logsigmoid(q.logits))
    return success + _weighted(1 - p.probs, 1 - q.probs, logsigmoid(-p.logits) - logsigmoid(-q.logits))


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _categoricals(p: Categorical, q: Categorical) -> Tensor:
    return _weighted(p.probs, q.probs, p.logits - q.logits).sum(-1)


@register_kl(Geometric, Geometric)
def _geometrics(p: Geometric, q: Geometric) -> Tensor:
    return -p.entropy() - q.probs.log() - p.mean * (-q.probs).log1p()


@register_kl(Poisson, Poisson)
def _poissons(p: Poisson, q: Poisson) -> Tensor:
    return p.rate.xlogy(p.rate / q.rate) + q.rate - p.rate


@register_kl(Bernoulli, Poisson)
def _bernoulli_from_poisson(p: Bernoulli, q: Poisson) -> Tensor:
    return q.rate - p.probs * q.rate.log() - p.entropy()


@register_kl(Normal, Normal)
@register_kl(Uniform, Normal)
@register_kl(Laplace, Normal)
@register_kl(Gumbel, Normal)
@register_kl(Exponential, Normal)
@register_kl(Gamma, Normal)
@register_kl(Beta, Normal)
def _from_normal(p: Distribution, q: Normal) -> Tensor:
    spread: Tensor = (p.variance + (p.mean - q.loc).square()) / q.variance
    return (spread - 1) / 2 + (q.entropy() - p.entropy())


@register_kl(Laplace, Laplace)
def _laplaces(p: Laplace, q: Laplace) -> Tensor:
    gap = (p.loc - q.loc).abs()
    return (gap + p.scale * (-gap / p.scale).exp()) / q.scale - 1 + (q.scale / p.scale).log()


@register_kl(Normal, Laplace)
def _normal_from_laplace(p: Normal, q: Laplace) -> Tensor:
    z = (p.loc - q.loc) / (p.scale * math.sqrt(2))
    mean_gap = p.scale * math.sqrt(2) * (z * z.erf() + (-z.square()).exp() / math.sqrt(math.pi))
    return mean_gap / q.scale + (2 * q.scale).log() - p.entropy()


@register_kl(Cauchy, Cauchy)
def _cauchys(p: Cauchy, q: Cauchy) -> Tensor:
    return (((p.scale + q.scale).square() + (p.loc - q.loc).square()) / (4 * p.scale * q.scale)).log()


@register_kl(Gumbel, Gumbel)
def _gumbels(p: Gumbel, q: Gumbel) -> Tensor:
    ratio, shift = p.scale / q.scale, (p.loc - q.loc) / q.scale
    return shift + euler_constant * (ratio - 1) - ratio.log() + ((ratio + 1).lgamma() - shift).expm1()


@register_kl(Uniform, Uniform)
def _uniforms(p: Uniform, q: Uniform) -> Tensor:
    return (q.entropy() - p.entropy()).masked_fill((p.low < q.low) | (p.high > q.high), math.inf)


@register_kl(Beta, Uniform)
def _beta_from_uniform(p: Beta, q: Uniform) -> Tensor:
    return (q.entropy() - p.entropy()).masked_fill((q.low > 0) | (q.high < 1), math.inf)


@register_kl(Exponential, Exponential)
@register_kl(Gamma, Exponential)
@register_kl(Beta, Exponential)
def _from_exponential(p: Distribution, q: Exponential) -> Tensor:
    return q.rate.mul(p.mean) - q.rate.log() - p.entropy()


def _from_gamma(p: Distribution, mean_log: Tensor, q: Gamma) -> Tensor:
    shape = q.concentration
    return q.rate.mul(p.mean) - (shape - 1) * mean_log + shape.lgamma() - shape * q.rate.log() - p.entropy()


@register_kl(Gamma, Gamma)
def _gammas(p: Gamma, q: Gamma) -> Tensor:
    return _from_gamma(p, p.concentration.digamma() - p.rate.log(), q)


@register_kl(Exponential, Gamma)
def _exponential_from_gamma(p: Exponential, q: Gamma) -> Tensor:
    return _from_gamma(p, -euler_constant - p.rate.log(), q)


@register_kl(Beta, Gamma)
def _beta_from_gamma(p: Beta, q: Gamma) -> Tensor:
    return _from_gamma(p, mean_logs(p._dirichlet.concentration)[..., 0], q)


@register_kl(Dirichlet, Dirichlet)
def _dirichlets(p: Dirichlet, q: Dirichlet) -> Tensor:
    a, b = p.concentration, q.concentration
    return log_beta(b) - log_beta(a) + ((a - b) * mean_logs(a)).sum(-1)


@register_kl(Beta, Beta)
def _betas(p: Beta, q: Beta) -> Tensor:
    return _dirichlets(p._dirichlet, q._dirichlet)


@register_kl(MultivariateNormal, MultivariateNormal)
def _multivariate_normals(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    if p.event_shape != q.event_shape:
        raise ValueError(f"the laws have events of sizes {list(p.event_shape)} and {list(q.event_shape)}")
    inner, outer = p._unbroadcasted_scale_tril, q._unbroadcasted_scale_tril
    spread = atenshim.linalg.solve_triangular(outer, inner, upper=False).square().sum((-2, -1))
    offset = whitened(outer, p.loc - q.loc).square().sum(-1)
    return (offset + spread - p.event_shape[0]) / 2 + log_volume(outer) - log_volume(inner)


@register_kl(Independent, Independent)
def _independents(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("a KL divergence of two Independent laws needs as many event dims in each")
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@register_kl(TransformedDistribution, TransformedDistribution)
def _transformed(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    if p.transforms != q.transforms or p.event_shape != q.event_shape:
        raise NotImplementedError("a KL divergence of two transformed laws needs the same transforms and event size")
    return kl_divergence(p.base_dist, q.base_dist)
