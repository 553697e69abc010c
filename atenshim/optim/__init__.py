"""Optimizers: `torch.optim`. Each also trains a sparse Parameter, on its stored entries."""

from typing import TYPE_CHECKING

from atenshim._missing import missing_name
from atenshim.optim import lr_scheduler
from atenshim.optim.adadelta import Adadelta
from atenshim.optim.adagrad import Adagrad
from atenshim.optim.adam import Adam, Adamax, AdamW, NAdam, RAdam, SparseAdam
from atenshim.optim.lbfgs import LBFGS
from atenshim.optim.optimizer import Optimizer
from atenshim.optim.rmsprop import RMSprop
from atenshim.optim.rprop import Rprop
from atenshim.optim.sgd import SGD

__all__ = [
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSprop",
    "Rprop",
    "SparseAdam",
    "lr_scheduler",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise missing_name("torch.optim", name)
