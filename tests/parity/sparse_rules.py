"""The rule for a call on sparse operands: torch's answer where it is right, and otherwise the strided one."""

from dataclasses import replace

import torch

import atenshim
from atenshim.testing._difference import Comparison, densified
from atenshim.testing._neutral import NeutralTensor, leaves, map_leaves, to_neutral
from atenshim.testing._outcome import Failure, observe

EXACT, BY_VALUE = Comparison(), Comparison(structure=False)

# For each id in docs/differences.md that concerns structure alone: what marks such a difference.
STRUCTURAL = {
    "product-pattern": ("indices[", "stores the entry", " values", "is_coalesced", "index dtype"),
    "coalesced-flag": ("is_coalesced(): atenshim has True",),
}


def _in_form(inputs, convert):
    def leaf_in_form(leaf):
        if not isinstance(leaf, NeutralTensor) or not leaf.indices:
            return leaf
        return to_neutral(convert(leaf.build(atenshim).detach()).requires_grad_(leaf.requires_grad))

    return map_leaves(leaf_in_form, inputs)


def _reference(fn, inputs):
    """torch on strided operands or, for an op of sparse ones only, in a layout that it has a kernel for."""
    outcome = observe(torch, fn, _in_form(inputs, lambda x: x.to_dense()))
    for convert in (lambda x: x.to_sparse().coalesce(), lambda x: x.to_sparse_csr() if x.ndim > 1 else x):
        if isinstance(outcome.result, Failure):
            other = observe(torch, fn, _in_form(inputs, convert))
            outcome = outcome if isinstance(other.result, Failure) else other
    return outcome


def _same_values(outcome, other):
    if isinstance(other.result, Failure):
        return False
    try:
        return not any(BY_VALUE.values("result", outcome.result, other.result))
    except RuntimeError:  # torch's result is not even a valid tensor
        return False


def _result_differences(ours, theirs, deliberate):
    markers = [marker for difference in deliberate for marker in STRUCTURAL[difference]]
    try:
        differences = list(EXACT.outcomes(replace(ours, gradients=None), replace(theirs, gradients=None)))
    except RuntimeError as error:
        return [f"a result is not a valid tensor: {error}"]
    if markers and _same_values(ours, theirs):
        return [text for text in differences if not any(marker in text for marker in markers)]
    return differences


def _gradient_differences(fn, inputs, ours, theirs, deliberate):
    """Layouts and values, but not stored zeros (id: gradient-pattern)."""
    if isinstance(theirs.gradients, Failure) or theirs.gradients is None:
        return
    if isinstance(ours.gradients, Failure):
        yield f"torch has the gradient, but atenshim's backward raised {ours.gradients.message}"
        return
    variables = [leaf for leaf in leaves(inputs) if isinstance(leaf, NeutralTensor) and leaf.requires_grad]
    for position, (variable, mine, torchs) in enumerate(zip(variables, ours.gradients, theirs.gradients, strict=True)):
        is_stretched = not variable.indices and variable.shape != getattr(ours.result, "shape", variable.shape)
        # id: stretched-gradient
        if None not in (mine, torchs) and mine.layout != torchs.layout and not (is_stretched and not mine.indices):
            yield f"gradients[{position}].layout: atenshim has {mine.layout}, torch has {torchs.layout}"
        for difference in BY_VALUE.values(f"gradients[{position}]", mine, torchs):
            true = _reference(fn, inputs).gradients
            if isinstance(true, list) and None not in (mine, torchs, true[position]):
                stored = densified(replace(variable, values=variable.values * 0 + 1)).values != 0
                mine, torchs, true = (densified(grad).values * stored for grad in (mine, torchs, true[position]))
                if "product-pattern" in deliberate and not any(BY_VALUE.values("", mine, torchs)):
                    break  # they differ only where torch's result stores zeros
                if any(BY_VALUE.values("", torchs, true)) and not any(BY_VALUE.values("", mine, true)):
                    break  # id: right-values
            yield difference


def assert_sparse_parity(fn, *inputs, deliberate=(), strided_fn=None):
    """Returns whether torch itself had the answer. `strided_fn` is what `fn` means, if it cannot run strided."""
    inputs = to_neutral(inputs)
    ours, theirs = observe(atenshim, fn, inputs), observe(torch, fn, inputs)
    if not (differences := _result_differences(ours, theirs, deliberate)):
        differences = list(_gradient_differences(fn, inputs, ours, theirs, deliberate))
    else:
        truth = _reference(strided_fn or fn, inputs)
        if isinstance(theirs.result, Failure) and isinstance(ours.result, Failure):
            differences = differences and list(EXACT.outcomes(ours, truth))
        elif _same_values(ours, truth) and not _same_values(truth, theirs):  # ids: more-kernels, right-values
            return False
    if differences:
        raise AssertionError(differences[0]) from ours.error
    return not isinstance(theirs.result, Failure)
