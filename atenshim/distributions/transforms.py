"""Maps of a random variable, with their inverses and the volumes by which they change its density."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import atenshim
from atenshim._core.tensor import Tensor
from atenshim.distributions import constraints
from atenshim.distributions.utils import Real, _sum_rightmost, _undefined, broadcast_all
from atenshim.nn.functional import softplus

__all__ = [
    *("AbsTransform", "AffineTransform", "ComposeTransform", "ExpTransform", "PowerTransform", "SigmoidTransform"),
    *("SoftplusTransform", "TanhTransform", "Transform", "identity_transform"),
]


class Transform:
    """Define `_call`, `_inverse` and `log_abs_det_jacobian`. With `cache_size=1` the last pair is remembered."""

    bijective = False
    domain: Any = constraints.real
    codomain: Any = constraints.real

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise ValueError(f"cache_size must be 0 or 1, not {cache_size}")
        self._cache_size = cache_size
        self._cached_x_y: tuple[Any, Any] = None, None

    _call: Any = _undefined("The image of `x` under the map.")
    _inverse: Any = _undefined("The point whose image is `y`.")
    log_abs_det_jacobian: Any = _undefined("The log of the factor by which the map from `x` to `y` stretches volume.")
    sign: Any = property(_undefined("1 where the map rises, and -1 where it falls."))

    @property
    def event_dim(self) -> int:
        """How many trailing dims the map treats as one event."""
        return int(self.domain.event_dim)

    @property
    def inv(self) -> Transform:
        """The transform that undoes this one."""
        return _InverseTransform(self)

    def __call__(self, x: Tensor) -> Tensor:
        y: Tensor = self._cached_x_y[1] if x is self._cached_x_y[0] else self._call(x)
        self._cached_x_y = (x, y) if self._cache_size else (None, None)
        return y

    def _inv_call(self, y: Tensor) -> Tensor:
        x: Tensor = self._cached_x_y[0] if y is self._cached_x_y[1] else self._inverse(y)
        self._cached_x_y = (x, y) if self._cache_size else (None, None)
        return x

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        """The shape of the result for an input of this shape."""
        return shape

    def _settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_cache")}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Transform) or type(other) is not type(self):
            return False
        pairs = zip(self._settings().values(), other._settings().values(), strict=False)
        return all(bool(atenshim.as_tensor(mine == theirs).all()) for mine, theirs in pairs)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _InverseTransform(Transform):
    def __init__(self, transform: Transform) -> None:
        super().__init__()
        self._inv, self.bijective = transform, transform.bijective

    domain = property(lambda self: self._inv.codomain)
    codomain = property(lambda self: self._inv.domain)
    sign = property(lambda self: self._inv.sign)

    @property
    def inv(self) -> Transform:
        return self._inv

    def _call(self, x: Tensor) -> Tensor:
        return self._inv._inv_call(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._inv(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Any:
        return -self._inv.log_abs_det_jacobian(y, x)


class ComposeTransform(Transform):
    """Several transforms, one after another."""

    def __init__(self, parts: Sequence[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts, self.bijective = list(parts), all(part.bijective for part in parts)

    def _over_events(self, constraint: Any) -> Any:
        extra = max((part.event_dim for part in self.parts), default=0) - constraint.event_dim
        return constraints.independent(constraint, extra) if extra > 0 else constraint

    domain = property(lambda self: self._over_events(self.parts[0].domain if self.parts else constraints.real))
    codomain = property(lambda self: self._over_events(self.parts[-1].codomain if self.parts else constraints.real))
    sign = property(lambda self: math.prod(part.sign for part in self.parts))

    def _call(self, x: Tensor) -> Tensor:
        for part in self.parts:
            x = part(x)
        return x

    def _inverse(self, y: Tensor) -> Tensor:
        for part in reversed(self.parts):
            y = part.inv(y)
        return y

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        for part in self.parts:
            shape = part.forward_shape(shape)
        return shape

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        total = _sum_rightmost(atenshim.zeros_like(x), self.event_dim)
        for position, part in enumerate(self.parts, 1):
            x, before = y if position == len(self.parts) else part(x), x
            total = total + _sum_rightmost(part.log_abs_det_jacobian(before, x), self.event_dim - part.event_dim)
        return total


identity_transform = ComposeTransform([])


class _Rising(Transform):
    bijective, sign = True, 1


class ExpTransform(_Rising):
    """y = exp(x)."""

    codomain = constraints.positive
    _call, _inverse = staticmethod(atenshim.exp), staticmethod(atenshim.log)

    def log_abs_det_jacobian(self, x: Tensor, _y: Tensor) -> Tensor:
        return x


def _inside_unit_interval(y: Tensor) -> Tensor:
    return y.clamp(atenshim.finfo(y.dtype).tiny, 1 - atenshim.finfo(y.dtype).eps)


class SigmoidTransform(_Rising):
    """y = 1 / (1 + exp(-x)), kept off 0 and 1."""

    codomain = constraints.unit_interval

    def _call(self, x: Tensor) -> Tensor:
        return _inside_unit_interval(x.sigmoid())

    def _inverse(self, y: Tensor) -> Tensor:
        return _inside_unit_interval(y).logit()

    def log_abs_det_jacobian(self, x: Tensor, _y: Tensor) -> Tensor:
        return -softplus(x) - softplus(-x)


class TanhTransform(_Rising):
    """y = tanh(x)."""

    codomain = constraints.interval(-1.0, 1.0)
    _call, _inverse = staticmethod(atenshim.tanh), staticmethod(atenshim.atanh)

    def log_abs_det_jacobian(self, x: Tensor, _y: Tensor) -> Tensor:
        return math.log(4) - softplus(2 * x) - softplus(-2 * x)


class SoftplusTransform(_Rising):
    """y = log(1 + exp(x))."""

    codomain, _call = constraints.positive, staticmethod(softplus)

    def _inverse(self, y: Tensor) -> Tensor:
        return y + (-(-y).expm1()).log()

    def log_abs_det_jacobian(self, x: Tensor, _y: Tensor) -> Tensor:
        return -softplus(-x)


class AbsTransform(Transform):
    """y = |x|."""

    codomain, _call = constraints.positive, staticmethod(atenshim.abs)

    def _inverse(self, y: Tensor) -> Tensor:
        return y


class PowerTransform(Transform):
    """y = x ** exponent."""

    bijective, domain, codomain = True, constraints.positive, constraints.positive
    sign = property(lambda self: self.exponent.sign())

    def __init__(self, exponent: Real, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        (self.exponent,) = broadcast_all(exponent)

    def _call(self, x: Tensor) -> Tensor:
        return x**self.exponent

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** (1 / self.exponent)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return atenshim.broadcast_shapes(shape, self.exponent.shape)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (self.exponent * y / x).abs().log()


class AffineTransform(Transform):
    """y = loc + scale * x. The last `event_dim` dims make up one event."""

    bijective = True
    sign = property(lambda self: atenshim.as_tensor(self.scale).sign())

    def __init__(self, loc: Real, scale: Real, event_dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.loc, self.scale, self._event_dim = loc, scale, event_dim

    @property
    def domain(self) -> Any:
        """The set of inputs that the transform takes."""
        return constraints.independent(constraints.real, self._event_dim) if self._event_dim else constraints.real

    codomain = domain

    def _call(self, x: Tensor) -> Tensor:
        return x * self.scale + self.loc

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return atenshim.broadcast_shapes(shape, *(getattr(term, "shape", ()) for term in (self.loc, self.scale)))

    def log_abs_det_jacobian(self, x: Tensor, _y: Tensor) -> Tensor:
        return _sum_rightmost((atenshim.ones_like(x) * self.scale).abs().log(), self._event_dim)
