"""torch.distributions: probability laws to sample, score and differentiate. Each has a module under torch's path."""

from typing import TYPE_CHECKING

from atenshim._missing import missing_name as _missing_name
from atenshim.distributions import constraints, transforms, utils
from atenshim.distributions.bernoulli import Bernoulli
from atenshim.distributions.beta import Beta
from atenshim.distributions.categorical import Categorical
from atenshim.distributions.cauchy import Cauchy
from atenshim.distributions.chi2 import Chi2
from atenshim.distributions.dirichlet import Dirichlet
from atenshim.distributions.distribution import Distribution
from atenshim.distributions.exp_family import ExponentialFamily
from atenshim.distributions.exponential import Exponential
from atenshim.distributions.gamma import Gamma
from atenshim.distributions.geometric import Geometric
from atenshim.distributions.gumbel import Gumbel
from atenshim.distributions.half_normal import HalfNormal
from atenshim.distributions.independent import Independent
from atenshim.distributions.kl import kl_divergence, register_kl
from atenshim.distributions.laplace import Laplace
from atenshim.distributions.log_normal import LogNormal
from atenshim.distributions.mixture_same_family import MixtureSameFamily
from atenshim.distributions.multinomial import Multinomial
from atenshim.distributions.multivariate_normal import MultivariateNormal
from atenshim.distributions.negative_binomial import NegativeBinomial
from atenshim.distributions.normal import Normal
from atenshim.distributions.one_hot_categorical import OneHotCategorical, OneHotCategoricalStraightThrough
from atenshim.distributions.poisson import Poisson
from atenshim.distributions.relaxed_bernoulli import RelaxedBernoulli
from atenshim.distributions.relaxed_categorical import RelaxedOneHotCategorical
from atenshim.distributions.studentT import StudentT
from atenshim.distributions.transformed_distribution import TransformedDistribution
from atenshim.distributions.transforms import *  # noqa: F403
from atenshim.distributions.uniform import Uniform

# fmt: off
__all__ = [
    "Bernoulli", "Beta", "Categorical", "Cauchy", "Chi2", "Dirichlet", "Distribution", "Exponential",
    "ExponentialFamily", "Gamma", "Geometric", "Gumbel", "HalfNormal", "Independent", "Laplace", "LogNormal",
    "MixtureSameFamily", "Multinomial", "MultivariateNormal", "NegativeBinomial", "Normal", "OneHotCategorical",
    "OneHotCategoricalStraightThrough", "Poisson", "RelaxedBernoulli", "RelaxedOneHotCategorical", "StudentT",
    "TransformedDistribution", "Uniform", "constraints", "kl_divergence", "register_kl", "transforms", "utils",
]
# fmt: on
__all__ += transforms.__all__

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise _missing_name("torch.distributions", name)
