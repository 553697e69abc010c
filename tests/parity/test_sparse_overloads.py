"""Every ATen overload that has a sparse CPU kernel in torch, called as `ops.aten.name.overload`."""

import pytest
import torch

from tests.parity.sparse_overloads import FORMS, FULL, arguments
from tests.parity.sparse_rules import assert_sparse_parity

OVERLOADS = sorted(
    name.removeprefix("aten::")
    for name in torch._C._dispatch_get_all_op_names()
    if name.startswith("aten::")
    and any(torch._C._dispatch_has_kernel_for_dispatch_key(name, key) for key in ("SparseCPU", "SparseCsrCPU"))
)
ALWAYS_REFUSED = ("_pin_memory", "norm.ScalarOpt_dim_dtype")  # by torch's own kernel
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def caller(name, overload):
    def call(torch, args, kwargs):
        result = getattr(getattr(torch.ops.aten, name), overload)(*args, **kwargs)
        return result.zero_() if name.startswith("empty") else result  # the contents are unspecified

    return call


def outputs(name, overload, args, kwargs):
    """Tensors for the overload's out arguments, or None where torch has no result to model them on."""
    packet = getattr(torch.ops.aten, name)
    names = [argument.name for argument in getattr(packet, overload)._schema.arguments if argument.is_out]
    if not names or names[0] in kwargs:
        return {}
    try:
        results = packet(*args, **kwargs)
    except (RuntimeError, TypeError, ValueError):
        return None
    models = results if isinstance(results, tuple) else [results]
    return {
        key: model.clone().mul_(0) if model.dtype != torch.bool else model.clone()
        for key, model in zip(names, models, strict=True)
    }


def with_gradients(args):
    return [
        arg.detach().requires_grad_() if isinstance(arg, torch.Tensor) and arg.dtype == torch.float64 else arg
        for arg in args
    ]


def deliberate(name):
    return ["product-pattern"] * (name in ("mul", "mul_")) + ["coalesced-flag"] * (name == "_to_sparse")


def test_the_list_is_whole():
    assert len(OVERLOADS) == 198


@pytest.mark.parametrize("qualified", OVERLOADS)
def test_overload(qualified):
    name, _, overload = qualified.partition(".")
    call, answered = caller(name, overload or "default"), 0
    for form in FORMS.values():
        for args, kwargs in arguments(name, overload, form):
            if (out := outputs(name, overload or "default", args, kwargs)) is None:
                continue
            is_functional = not (out or "out" in kwargs or name.endswith("_"))
            if name == "addmm":  # torch's backward crashes on some other mixes of layouts
                is_functional &= form is FORMS["coo"] and args[0] is FULL
            try:
                answered += assert_sparse_parity(
                    call, with_gradients(args) if is_functional else args, kwargs | out, deliberate=deliberate(name)
                )
            except AssertionError as failure:
                failure.add_note(f"{args!r:.1200} {kwargs}")
                raise
    assert answered or qualified in ALWAYS_REFUSED
