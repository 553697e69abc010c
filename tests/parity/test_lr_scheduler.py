"""Schedules give torch's rates: stepped, jumped, resumed, and loaded from the other library's checkpoint."""

import copy

import pytest
import torch

import atenshim

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SCHEDULES = {
    "lambda": lambda lr, o, **k: lr.LambdaLR(o, [lambda e: 1 / (e + 1), lambda e: 0.9**e], **k),
    "multiplicative": lambda lr, o, **k: lr.MultiplicativeLR(o, lambda e: 1 - e / 50, **k),
    "step": lambda lr, o, **k: lr.StepLR(o, 3, 0.5, **k),
    "multi_step": lambda lr, o, **k: lr.MultiStepLR(o, [0, 2, 6, 6, 9], **k),
    "exponential": lambda lr, o, **k: lr.ExponentialLR(o, 0.8, **k),
    "constant": lambda lr, o, **k: lr.ConstantLR(o, 0.25, 8, **k),
    "linear": lambda lr, o, **k: lr.LinearLR(o, 0.2, 0.9, 8, **k),
    "polynomial": lambda lr, o, **k: lr.PolynomialLR(o, 9, 2, **k),
    "cosine": lambda lr, o, **k: lr.CosineAnnealingLR(o, 4, 0.01, **k),
    "restarts": lambda lr, o, **k: lr.CosineAnnealingWarmRestarts(o, 3, **k),
    "slower_restarts": lambda lr, o, **k: lr.CosineAnnealingWarmRestarts(o, 4, 2, 0.01, **k),
    "one_cycle": lambda lr, o, **k: lr.OneCycleLR(o, [1, 2], 14, **k),
    "three_phases": lambda lr, o, **k: lr.OneCycleLR(o, 1, None, 4, 5, 0.25, "linear", three_phase=True, **k),
    "cyclic": lambda lr, o, **k: lr.CyclicLR(o, 0.1, [1, 2], 2, 3, "triangular2", **k),
    "cyclic_decaying": lambda lr, o, **k: lr.CyclicLR(o, 0.1, 1, 3, mode="exp_range", gamma=0.9, **k),
    "cyclic_custom": lambda lr, o, **k: lr.CyclicLR(o, 0.1, 1, 2, scale_fn=lambda cycle: 1 / cycle, **k),
}
COMBINED = {
    "sequential": lambda lr, o: lr.SequentialLR(
        o, [lr.LinearLR(o, 0.1, 1, 3), lr.CosineAnnealingLR(o, 5), lr.ExponentialLR(o, 0.5)], [3, 9]
    ),
    "warm_up_then_restarts": lambda lr, o: lr.SequentialLR(
        o, [lr.ConstantLR(o), lr.CosineAnnealingWarmRestarts(o, 3)], [2]
    ),
    "chained": lambda lr, o: lr.ChainedScheduler([lr.ConstantLR(o), lr.ExponentialLR(o, 0.9), lr.StepLR(o, 4)]),
}


def optimizer_of(library, name="SGD"):
    groups = [{"params": [library.ones(1)], "lr": 0.5}, {"params": [library.ones(1)]}]
    return getattr(library.optim, name)(groups, lr=0.1)


def settings(scheduler):
    groups = scheduler.optimizer.param_groups
    momenta = [group["betas"][0] if "betas" in group else group["momentum"] for group in groups]
    return [*scheduler.get_last_lr(), *(group["lr"] for group in groups), *momenta]


def follow(scheduler, arguments):
    seen = settings(scheduler)
    for argument in arguments:
        scheduler.step(*argument)
        seen += settings(scheduler)
    return seen


def assert_same(run):
    ours, theirs = (run(library, library.optim.lr_scheduler) for library in (atenshim, torch))
    assert ours == pytest.approx(theirs, rel=1e-12, abs=1e-15)


@pytest.mark.parametrize("optimizer", ["SGD", "Adam"])
@pytest.mark.parametrize("name", SCHEDULES | COMBINED)
def test_stepping(name, optimizer):
    make = (SCHEDULES | COMBINED)[name]
    assert_same(lambda library, lr: follow(make(lr, optimizer_of(library, optimizer)), [()] * 14))


@pytest.mark.parametrize("name", SCHEDULES)
def test_jumping_to_an_epoch(name):
    epochs = [(7,), (), (2,), (12,), (0,), *[(4.5,)] * ("restarts" in name)]
    assert_same(lambda library, lr: follow(SCHEDULES[name](lr, optimizer_of(library)), epochs))


@pytest.mark.parametrize("name", SCHEDULES)
def test_resuming_with_last_epoch(name):
    def run(library, lr):
        follow(SCHEDULES[name](lr, optimizer := optimizer_of(library)), [()] * 2)
        return follow(SCHEDULES[name](lr, optimizer, last_epoch=2), [()] * 6)

    assert_same(run)


@pytest.mark.parametrize(("writer", "reader"), [(torch, atenshim), (atenshim, torch)])
@pytest.mark.parametrize("name", SCHEDULES | COMBINED)
def test_resuming_from_the_other_library(name, writer, reader):
    make = (SCHEDULES | COMBINED)[name]
    original, resumed = (make(library.optim.lr_scheduler, optimizer_of(library)) for library in (writer, reader))
    follow(original, [()] * 5)
    resumed.optimizer.load_state_dict(original.optimizer.state_dict())
    resumed.load_state_dict(copy.deepcopy(original.state_dict()))
    assert follow(resumed, [()] * 8) == pytest.approx(follow(original, [()] * 8), rel=1e-12, abs=1e-15)


@pytest.mark.parametrize(
    "options",
    [
        {"patience": 1},
        {"mode": "max", "patience": 0, "cooldown": 2, "min_lr": [0.02, 0], "factor": 0.5},
        {"patience": 1, "threshold": 0.3, "threshold_mode": "abs", "eps": 0.01},
    ],
)
def test_plateau(options):
    metrics = [(metric,) for metric in (5, 4, 4, 3.9, 4.1, 3, 3, 3, 2.8, 6, 6, 6, float("nan"), 1, 1, 1)]
    assert_same(lambda library, lr: follow(lr.ReduceLROnPlateau(optimizer_of(library), **options), metrics))
