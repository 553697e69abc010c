"""Loss layers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import InitVar

from atenshim._core.tensor import Tensor
from atenshim.nn import functional as F
from atenshim.nn.functional._reduction import reduction_name
from atenshim.nn.modules._functional import Unlabelled, calls
from atenshim.nn.modules.distance import PairwiseDistance


class _Loss(Unlabelled):
    def __init__(self, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean") -> None:
        super().__init__()
        self.reduction = reduction_name(reduction, size_average, reduce)

    def __post_init__(self, size_average: bool | None = None, reduce: bool | None = None) -> None:
        self.reduction = reduction_name(self.reduction, size_average, reduce)
        for name in ("weight", "pos_weight"):
            if name in vars(self):
                self.register_buffer(name, vars(self).pop(name))


class _WeightedLoss(_Loss):
    def __init__(
        self,
        weight: Tensor | None = None,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: str = "mean",
    ) -> None:
        super().__init__(size_average, reduce, reduction)
        self.register_buffer("weight", weight)


@calls(F.nll_loss)
class NLLLoss(_WeightedLoss):
    """Minus the log-probability that the input gives to each target class."""

    weight: Tensor | None = None
    size_average: InitVar[bool | None] = None
    ignore_index: int = -100
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"


@calls(F.cross_entropy)
class CrossEntropyLoss(_WeightedLoss):
    """Minus the log-softmax of raw scores at the target, which is classes or their probabilities."""

    weight: Tensor | None = None
    size_average: InitVar[bool | None] = None
    ignore_index: int = -100
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"
    label_smoothing: float = 0.0


@calls(F.binary_cross_entropy)
class BCELoss(_WeightedLoss):
    """-(y * log(p) + (1 - y) * log(1 - p)), for probabilities p and targets y."""

    weight: Tensor | None = None
    size_average: InitVar[bool | None] = None
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"


@calls(F.binary_cross_entropy_with_logits)
class BCEWithLogitsLoss(_Loss):
    """The BCELoss of sigmoid(input), computed without overflow."""

    weight: Tensor | None = None
    size_average: InitVar[bool | None] = None
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"
    pos_weight: Tensor | None = None


@calls(F.kl_div)
class KLDivLoss(_Loss):
    """The Kullback-Leibler terms y * (log(y) - x), for log-probabilities x and target probabilities y."""

    size_average: InitVar[bool | None] = None
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"
    log_target: bool = False


@calls(F.soft_margin_loss)
class SoftMarginLoss(_Loss):
    """log(1 + exp(-y * x)), for scores x and targets y of 1 or -1."""

    size_average: InitVar[bool | None] = None
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"


@calls(F.multilabel_soft_margin_loss)
class MultiLabelSoftMarginLoss(_WeightedLoss):
    """The binary cross-entropy of raw scores, averaged over each sample's labels."""

    weight: Tensor | None = None
    size_average: InitVar[bool | None] = None
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"


@calls(F.multi_margin_loss)
class MultiMarginLoss(_WeightedLoss):
    """A hinge on each class that scores within `margin` of the target class, or above it."""

    p: int = 1
    margin: float = 1.0
    weight: Tensor | None = None
    size_average: InitVar[bool | None] = None
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"


@calls(F.l1_loss)
class L1Loss(_Loss):
    """The absolute differences from the target, averaged unless `reduction` says otherwise."""

    size_average: InitVar[bool | None] = None
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"


@calls(F.mse_loss)
class MSELoss(_Loss):
    """The squared differences from the target, averaged unless `reduction` says otherwise."""

    size_average: InitVar[bool | None] = None
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"


@calls(F.smooth_l1_loss)
class SmoothL1Loss(_Loss):
    """d**2 / (2 * beta) for differences d within `beta`, and |d| - beta / 2 beyond it."""

    size_average: InitVar[bool | None] = None
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"
    beta: float = 1.0


@calls(F.huber_loss)
class HuberLoss(_Loss):
    """d**2 / 2 for differences d within `delta`, and delta * (|d| - delta / 2) beyond it."""

    reduction: str = "mean"
    delta: float = 1.0


@calls(F.poisson_nll_loss)
class PoissonNLLLoss(_Loss):
    """Minus the log-likelihood of counts under Poisson rates, which by default are given as logarithms."""

    log_input: bool = True
    full: bool = False
    size_average: InitVar[bool | None] = None
    eps: float = 1e-8
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"


@calls(F.gaussian_nll_loss)
class GaussianNLLLoss(_Loss):
    """Minus the log-likelihood of targets under predicted means and variances."""

    full: bool = False
    eps: float = 1e-6
    reduction: str = "mean"


@calls(F.margin_ranking_loss)
class MarginRankingLoss(_Loss):
    """max(0, margin - y * (x1 - x2)), where y is 1 if x1 should be larger and -1 if x2 should."""

    margin: float = 0.0
    size_average: InitVar[bool | None] = None
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"


@calls(F.hinge_embedding_loss)
class HingeEmbeddingLoss(_Loss):
    """The distance x where the target is 1, and max(0, margin - x) where it is -1."""

    margin: float = 1.0
    size_average: InitVar[bool | None] = None
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"


@calls(F.cosine_embedding_loss)
class CosineEmbeddingLoss(_Loss):
    """1 - cos for pairs whose target is 1, and max(0, cos - margin) for those with -1."""

    margin: float = 0.0
    size_average: InitVar[bool | None] = None
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"


@calls(F.triplet_margin_loss)
class TripletMarginLoss(_Loss):
    """max(0, d(anchor, positive) - d(anchor, negative) + margin), where d is a p-norm distance."""

    margin: float = 1.0
    p: float = 2.0
    eps: float = 1e-6
    swap: bool = False
    size_average: InitVar[bool | None] = None
    reduce: InitVar[bool | None] = None
    reduction: str = "mean"


@calls(F.triplet_margin_with_distance_loss)
class TripletMarginWithDistanceLoss(_Loss):
    """A TripletMarginLoss under a distance function of your own."""

    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None
    margin: float = 1.0
    swap: bool = False
    reduction: str = "mean"

    def __post_init__(self) -> None:
        if self.distance_function is None:
            self.distance_function = PairwiseDistance()
