"""Batch norm, and the running statistics that instance norm shares with it."""

from __future__ import annotations

from typing import Any

import atenshim
from atenshim._core.tensor import Tensor
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike
from atenshim.nn import functional as F
from atenshim.nn.modules._functional import settings_text
from atenshim.nn.modules.lazy import LazyLayer
from atenshim.nn.modules.normalization import _Norm
from atenshim.nn.parameter import UninitializedBuffer


class _NormBase(_Norm):
    _version = 2  # the first had no num_batches_tracked
    _input_dims: tuple[int, ...]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__((num_features,), affine, bias, device, dtype)
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        statistics = {
            "running_mean": atenshim.zeros(num_features, device=device, dtype=dtype),
            "running_var": atenshim.ones(num_features, device=device, dtype=dtype),
            "num_batches_tracked": atenshim.zeros((), device=device, dtype=ScalarType.Long),
        }
        for name, statistic in statistics.items():
            self.register_buffer(name, statistic if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        """Forget the batches seen: the running mean becomes 0 and the running variance 1."""
        if self.track_running_stats:
            self.running_mean.zero_()
            self.running_var.fill_(1)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        super().reset_parameters()

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in self._input_dims:
            expected = " or ".join(f"{ndim}D" for ndim in self._input_dims)
            raise ValueError(f"expected {expected} input (got {input.ndim}D input)")

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, local_metadata: dict[str, Any], *rest: Any, **named: Any
    ) -> None:
        if self.track_running_stats and local_metadata.get("version", 1) < 2:
            state_dict.setdefault(f"{prefix}num_batches_tracked", self.num_batches_tracked)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *rest, **named)

    def extra_repr(self) -> str:
        settings = self._describe("eps", "momentum", "affine")
        return f"{self.num_features}, {settings}, {settings_text(self, 'track_running_stats')}"


class _LazyNormBase(LazyLayer, _NormBase):
    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(0, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        self._forget_shapes("weight", "bias")
        for name in ("running_mean", "running_var") if track_running_stats else ():
            self.register_buffer(name, UninitializedBuffer(device=device, dtype=dtype))

    def _channel_dim(self) -> int:
        return 1

    def _fit(self, input: Tensor) -> dict[str, tuple[int, ...]]:
        self._check_input_dim(input)
        self.num_features = input.size(self._channel_dim())
        return dict.fromkeys(("weight", "bias", "running_mean", "running_var"), (self.num_features,))


class _BatchNorm(_NormBase):
    """With `momentum=None` the running statistics are plain averages over all batches."""

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        momentum, running = self.momentum, (self.running_mean, self.running_var)
        if self.training and not self.track_running_stats:
            running = None, None
        elif self.training and self.num_batches_tracked is not None:
            self.num_batches_tracked.add_(1)
            momentum = 1 / int(self.num_batches_tracked) if momentum is None else momentum
        use_batch = self.training or running[0] is None
        return F.batch_norm(input, *running, self.weight, self.bias, use_batch, momentum or 0.0, self.eps)


class BatchNorm1d(_BatchNorm):
    """Standardises each channel of (N, C) or (N, C, L) input over the batch, then scales and shifts it."""

    _input_dims = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Standardises each channel of (N, C, H, W) input over the batch, then scales and shifts it."""

    _input_dims = (4,)


class BatchNorm3d(_BatchNorm):
    """Standardises each channel of (N, C, D, H, W) input over the batch, then scales and shifts it."""

    _input_dims = (5,)


class LazyBatchNorm1d(_LazyNormBase, BatchNorm1d):
    """A BatchNorm1d that takes `num_features` from its first input."""

    cls_to_become = BatchNorm1d


class LazyBatchNorm2d(_LazyNormBase, BatchNorm2d):
    """A BatchNorm2d that takes `num_features` from its first input."""

    cls_to_become = BatchNorm2d


class LazyBatchNorm3d(_LazyNormBase, BatchNorm3d):
    """A BatchNorm3d that takes `num_features` from its first input."""

    cls_to_become = BatchNorm3d
