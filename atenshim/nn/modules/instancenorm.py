"""Instance norm."""

from __future__ import annotations

from atenshim._core.tensor import Tensor
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike
from atenshim.nn import functional as F
from atenshim.nn.modules.batchnorm import _LazyNormBase, _NormBase


class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        batch = input.unsqueeze(0) if input.ndim == min(self._input_dims) else input
        if self.affine and batch.size(1) != self.num_features:
            raise ValueError(f"expected {self.num_features} channels, but the input has size {list(input.shape)}")
        use_input, momentum = self.training or not self.track_running_stats, self.momentum or 0.0
        running = self.running_mean, self.running_var
        result = F.instance_norm(batch, *running, self.weight, self.bias, use_input, momentum, self.eps)
        return result if batch is input else result.squeeze(0)


class _LazyInstanceNorm(_LazyNormBase):
    def _channel_dim(self) -> int:
        return -min(self._input_dims)


class InstanceNorm1d(_InstanceNorm):
    """Standardises each channel of each sequence separately."""

    _input_dims = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """Standardises each channel of each image separately."""

    _input_dims = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """Standardises each channel of each volume separately."""

    _input_dims = (4, 5)


class LazyInstanceNorm1d(_LazyInstanceNorm, InstanceNorm1d):
    """An InstanceNorm1d that takes `num_features` from its first input."""

    cls_to_become = InstanceNorm1d


class LazyInstanceNorm2d(_LazyInstanceNorm, InstanceNorm2d):
    """An InstanceNorm2d that takes `num_features` from its first input."""

    cls_to_become = InstanceNorm2d


class LazyInstanceNorm3d(_LazyInstanceNorm, InstanceNorm3d):
    """An InstanceNorm3d that takes `num_features` from its first input."""

    cls_to_become = InstanceNorm3d
