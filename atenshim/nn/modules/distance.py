"""Distance layers."""

from atenshim.nn import functional as F
from atenshim.nn.modules._functional import Unlabelled, calls


@calls(F.pairwise_distance)
class PairwiseDistance(Unlabelled):
    """A layer that gives the p-norm distance between matching rows of two inputs."""

    p: float = 2.0
    eps: float = 1e-6
    keepdim: bool = False


@calls(F.cosine_similarity)
class CosineSimilarity(Unlabelled):
    """A layer that gives the cosine of the angle between two inputs along `dim`."""

    dim: int = 1
    eps: float = 1e-8
