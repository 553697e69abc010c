"""What tests written for these packages import as `torch_scatter.testing` and the like."""

from __future__ import annotations

from typing import Any

import atenshim
from atenshim import Tensor
from atenshim.c10 import Device, ScalarType

reductions = ["sum", "add", "mean", "min", "max"]
devices = [Device("cpu")]
floating_dtypes = grad_dtypes = [ScalarType.Half, ScalarType.Float, ScalarType.Double, ScalarType.BFloat16]
dtypes = [*floating_dtypes, ScalarType.Int, ScalarType.Long]


def tensor(x: Any, dtype: ScalarType, device: Device) -> Tensor | None:
    """`x` as a tensor, unless it is None."""
    return None if x is None else atenshim.tensor(x, dtype=dtype, device=device)
