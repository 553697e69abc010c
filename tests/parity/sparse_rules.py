"""The rule for a call on sparse operands: torch's answer where it is right, and otherwise the strided one."""

from dataclasses import replace

import torch

import atenshim
from atenshim.testing._difference import Comparison, densified
from atenshim.testing._neutral import NeutralTensor, map_leaves, to_neutral
from atenshim.testing._outcome import Failure, observe

BY_VALUE = Comparison(structure=False)


def _strided(inputs):
    return map_leaves(lambda leaf: densified(leaf) if isinstance(leaf, NeutralTensor) else leaf, inputs)


def _same_values(outcome, truth):
    return not isinstance(truth.result, Failure) and not any(BY_VALUE.values("result", outcome.result, truth.result))


def assert_sparse_parity(fn, *inputs):
    """Returns whether torch itself had the answer."""
    neutral = to_neutral(inputs)
    ours, theirs = observe(atenshim, fn, neutral), observe(torch, fn, neutral)
    differences = list(Comparison().outcomes(ours, theirs))
    if not differences:
        return not isinstance(theirs.result, Failure)
    truth = observe(torch, fn, _strided(neutral))
    if isinstance(theirs.result, Failure):  # id: more-kernels
        if isinstance(ours.result, Failure) and isinstance(truth.result, Failure):
            differences = list(Comparison().outcomes(ours, truth))
        elif _same_values(ours, truth):
            return False
    elif _same_values(ours, truth):
        if not _same_values(theirs, truth):  # id: right-values
            return False
        if not any(Comparison().outcomes(replace(ours, gradients=None), replace(theirs, gradients=None))):
            differences = list(_gradient_differences(ours, theirs, truth, neutral))
    if differences:
        raise AssertionError(differences[0]) from ours.error
    return False


def _gradient_differences(ours, theirs, truth, inputs):
    """A gradient may differ from torch's only where torch's is wrong on the operand's own entries, and ours is not."""
    if any(isinstance(outcome.gradients, Failure) or outcome.gradients is None for outcome in (ours, theirs, truth)):
        yield from Comparison().outcomes(ours, theirs)
        return
    variables = []
    map_leaves(lambda leaf: isinstance(leaf, NeutralTensor) and leaf.requires_grad and variables.append(leaf), inputs)
    for variable, *grads in zip(variables, ours.gradients, theirs.gradients, truth.gradients, strict=True):
        differences = list(Comparison().values("gradients", *grads[:2]))
        if differences and None not in grads:
            stored = densified(replace(variable, values=variable.values * 0 + 1)).values != 0
            mine, torchs, true = (densified(grad).values * stored for grad in grads)
            if any(BY_VALUE.values("", torchs, true)) and not any(BY_VALUE.values("", mine, true)):
                continue
        yield from differences
