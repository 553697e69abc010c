"""Schedules for an optimizer's learning rate."""

from typing import TYPE_CHECKING

from atenshim._core.registry import publish as _publish
from atenshim._missing import missing_name
from atenshim.optim.lr_scheduler._base import LRScheduler
from atenshim.optim.lr_scheduler._combined import ChainedScheduler, SequentialLR
from atenshim.optim.lr_scheduler._cycles import CosineAnnealingLR, CosineAnnealingWarmRestarts, CyclicLR, OneCycleLR
from atenshim.optim.lr_scheduler._factors import (
    ConstantLR,
    ExponentialLR,
    LambdaLR,
    LinearLR,
    MultiplicativeLR,
    MultiStepLR,
    PolynomialLR,
    StepLR,
)
from atenshim.optim.lr_scheduler._plateau import ReduceLROnPlateau

__all__ = [
    "ChainedScheduler",
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "MultiplicativeLR",
    "OneCycleLR",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
    "_LRScheduler",
]

_LRScheduler = LRScheduler


_publish(globals())

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise missing_name("torch.optim.lr_scheduler", name)
