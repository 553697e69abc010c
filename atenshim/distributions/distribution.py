"""The base of all distributions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from atenshim._core.grad_mode import no_grad
from atenshim._core.size import Size
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.distributions import constraints
from atenshim.distributions.constraints import Constraint
from atenshim.distributions.utils import _undefined, lazy_property


class Distribution:
    """A batch of probability laws. A sample has size (*sample_shape, *batch_shape, *event_shape).

    A subclass sets its parameters, named as in `arg_constraints`, before it calls `__init__`, which checks them.
    """

    has_rsample = False
    has_enumerate_support = False
    arg_constraints: Mapping[str, Constraint] = {}
    support: Any = None
    _validate_args = __debug__

    def __init__(self, batch_shape: Shape = (), event_shape: Shape = (), validate_args: bool | None = None) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        for name, constraint in self.arg_constraints.items() if self._validate_args else ():
            is_derived = name not in vars(self) and isinstance(getattr(type(self), name, None), lazy_property)
            if not is_derived and not constraints.is_dependent(constraint):
                self._require(f"the parameter {name}", getattr(self, name), constraint)

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Turn the checks of parameters and samples on or off, for distributions that do not say."""
        if value not in (True, False):
            raise ValueError(f"expected True or False, not {value!r}")
        Distribution._validate_args = value

    def _require(self, what: str, value: Tensor, constraint: Constraint) -> None:
        is_valid = constraint.check(value)
        while hasattr(type(is_valid), "_apply_function"):  # under vmap, of every sample
            is_valid = is_valid.batch  # type: ignore[attr-defined]
        if not is_valid.all():
            raise ValueError(f"{what} of {type(self).__name__} must satisfy {constraint!r}, but is\n{value!r}")

    def _validate_sample(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise ValueError(f"the value must be a Tensor, not {type(value).__name__}")
        split, full = max(value.ndim - len(self._event_shape), 0), self._extended_shape()
        pairs = zip(reversed(value.shape), reversed(full), strict=False)
        if value.shape[split:] != self._event_shape or any(1 not in pair and pair[0] != pair[1] for pair in pairs):
            raise ValueError(
                f"a value of size {list(value.shape)} does not fit a batch of size {list(self._batch_shape)} "
                f"with events of size {list(self._event_shape)}"
            )
        if self.support is not None:
            self._require("a sample", value, self.support)

    def _checked(self, value: Tensor) -> Tensor:
        """A sample that the caller gave, in strided form."""
        value = value.to_dense() if isinstance(value, Tensor) else value
        if self._validate_args:
            self._validate_sample(value)
        return value

    def _extended_shape(self, sample_shape: Shape = ()) -> Size:
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    @property
    def batch_shape(self) -> Size:
        """The shape over which the parameters vary, with one independent law in each cell."""
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        """The shape of one draw from one law."""
        return self._event_shape

    def _get_checked_instance(self, _cls: type, _instance: Self | None = None) -> Self:
        return object.__new__(type(self)) if _instance is None else _instance

    def expand(self, batch_shape: Shape, _instance: Self | None = None) -> Self:
        """The same laws, repeated to fill a larger batch without copying their parameters."""
        expanded, batch_shape = self._get_checked_instance(type(self), _instance), Size(batch_shape)
        for name, member in vars(self).items():
            if isinstance(member, Distribution):  # its batch may take in some of this one's event dims
                member = member.expand((*batch_shape, *member.batch_shape[len(self._batch_shape) :]))
            elif isinstance(member, Tensor) and name in self.arg_constraints:
                member = member.expand((*batch_shape, *member.shape[len(self._batch_shape) :]))
            vars(expanded).setdefault(name, member)
        expanded._batch_shape = batch_shape
        return expanded

    if TYPE_CHECKING:
        mean: Any
        mode: Any
        variance: Any

        def rsample(self, sample_shape: Shape = ()) -> Tensor: ...
        def log_prob(self, value: Tensor) -> Tensor: ...
        def cdf(self, value: Tensor) -> Tensor: ...
        def icdf(self, value: Tensor) -> Tensor: ...
        def entropy(self) -> Tensor: ...
        def enumerate_support(self, expand: bool = True) -> Tensor: ...

    else:
        mean = property(_undefined("The expected value."))
        mode = property(_undefined("The likeliest value."))
        variance = property(_undefined("The expected squared distance from the mean."))
        rsample = _undefined("Draws like those of `sample`, through which gradients reach the parameters.")
        log_prob = _undefined("The logarithm of the density at `value`, or of its probability under a discrete law.")
        cdf = _undefined("The probability of a draw that is at most `value`.")
        icdf = _undefined("The quantile: the point at which `cdf` reaches `value`.")
        entropy = _undefined("The expected value of `-log_prob`, in nats.")
        enumerate_support = _undefined("Every value that a discrete law can take, along a new first dim.")

    @property
    def stddev(self) -> Tensor:
        """The square root of the variance."""
        variance: Tensor = self.variance
        return variance.sqrt()

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Draws with no history. Those of `rsample` can be differentiated for the parameters."""
        return self.rsample(sample_shape)

    def sample_n(self, n: int) -> Tensor:
        """`n` draws, along a new first dim."""
        return self.sample((n,))

    def perplexity(self) -> Tensor:
        """The exponential of the entropy."""
        return self.entropy().exp()

    def _enumerated(self, values: Tensor, expand: bool) -> Tensor:
        """Every possible event, along the first dim, for each law of the batch."""
        values = values.view(len(values), *[1] * len(self._batch_shape), *self._event_shape)
        return values.expand(self._extended_shape((len(values),))) if expand else values

    def __repr__(self) -> str:
        given = [(name, vars(self)[name]) for name in self.arg_constraints if name in vars(self)]
        shown = [f"{name}: {value if value.numel() == 1 else value.size()}" for name, value in given]
        return f"{type(self).__name__}({', '.join(shown)})"
