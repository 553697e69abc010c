"""Whatever an op or a constructor is given, it returns a result or raises a clear error of its own."""

from __future__ import annotations

import inspect
import os
import re
from typing import Any

import numpy as np
import pytest

import atenshim as torch
from atenshim._core.registry import OPS
from atenshim._core.types import Operand, Shape
from tests.compat.bad_input import call_and_use, calls, is_clear, spelled, with_one_spoiled
from tests.compat.sparse_specs import LAYOUTS, random_shape, twins

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CALLS = int(os.environ.get("ATENSHIM_FUZZ_CALLS", 12))
TAKE_PARSED_KEYS = ("basic_index", "unslice")  # users reach them through indexing
Tensor = torch.Tensor


def get_item(input: Tensor, key: Any): ...
def set_item(input: Tensor, key: Any, value: Operand): ...
def from_data_or_sizes(*data: Any | int): ...
def legacy_sparse(indices: Tensor, values: Tensor, size: Shape): ...


def public_functions(module):
    members = inspect.getmembers(module, inspect.isfunction)
    return {
        f"{module.__name__.removeprefix('atenshim.')}.{name}": (function, function)
        for name, function in members
        if not name.startswith("_")
        and name != "spy"  # it opens a figure
        and function.__module__.startswith(module.__name__)
    }


# Each callable, with a function that has its signature.
TARGETS = {
    **{name: (op.call, op.strided) for name, op in OPS.items() if name not in TAKE_PARSED_KEYS},
    **{f"{name}_": (op.call_in_place, op.strided) for name, op in OPS.items() if op.inplace},
    **public_functions(torch.sparse),
    **public_functions(torch.nn.functional),
    "getitem": (Tensor.__getitem__, get_item),
    "setitem": (Tensor.__setitem__, set_item),
    "Tensor": (Tensor, from_data_or_sizes),
    "LongTensor": (torch.LongTensor, from_data_or_sizes),
    "sparse.FloatTensor": (torch.sparse.FloatTensor, legacy_sparse),
}


def outcome(name, function, args, kwargs):
    """Whether the call returned. An unclear error fails the test."""
    call = spelled(name, args, kwargs)
    try:
        call_and_use(function, args, kwargs)
    except Exception as error:
        assert is_clear(error), call
        return False
    return True


def fuzz(name, count):
    """How many of the calls returned. Each that does is tried again with one argument spoiled."""
    (function, like), rng, returned = TARGETS[name], np.random.default_rng(0), 0
    for args, kwargs in calls(name, like, count):
        if outcome(name, function, args, kwargs):
            returned += 1
            if not name.endswith("_"):  # which may have resized its operand past what is cheap to copy
                outcome(name, function, *with_one_spoiled(rng, args, kwargs))
    return returned


@pytest.mark.parametrize("part", range(8))
def test_every_op_answers_or_refuses_clearly(part):
    names = sorted(TARGETS)[part::8]
    returned = sum(fuzz(name, CALLS) for name in names)
    assert returned > len(names) * CALLS / 4, "the calls are too wrong to reach the ops' later checks"


def valid_calls_on_loops(rng):
    """The arguments of ops that hand a user's indices or sizes to a tuned loop, which checks none."""
    a, b, square = (twins(rng, shape, torch.sparse_coo).sparse for shape in ((3, 4), (3, 4), (4, 4)))
    x, index = torch.ones(4, 2, dtype=torch.float64), torch.tensor([2, 0, 0, 1])
    cells, csr = index[:, None].repeat(1, 2), a.to_dense().to_sparse_csr()
    return {
        "add": (a, b),
        "mul": (a, b),
        "mm": (csr, x),
        "matmul": (a, square),
        "_sparse_mm": (csr, x, "amax"),
        "sparse_sampled_addmm": (csr, x[:3], x.t()),
        "sparse_mask": (a.to_dense(), b),
        "triangular_solve": (x, torch.eye(4).double().to_sparse_csr()),
        "index_select": (a, 0, index),
        "getitem": (x, index),
        "index_put": (x, [index], x, True),
        "index_add": (x, 0, index, x),
        "index_reduce": (x, 0, index, x, "amax"),
        "gather": (x, 0, cells),
        "scatter_add": (x, 0, cells, x),
        "scatter_reduce": (x, 0, cells, x, "amin"),
        "embedding": (x, cells),
        "nn.functional.embedding_bag": (index, x, torch.tensor([0, 1, 3])),
        "_convert_indices_from_coo_to_csr": (index.sort().values, 3),
        "_convert_indices_from_csr_to_coo": (torch.tensor([0, 1, 4]), index),
    }


@pytest.mark.loops
@pytest.mark.parametrize("name", valid_calls_on_loops(np.random.default_rng(0)))
def test_no_loop_is_given_a_bad_index(name):
    function, rng = TARGETS[name][0], np.random.default_rng(0)
    args = valid_calls_on_loops(rng)[name]
    function(*args)
    returned = [outcome(name, function, *with_one_spoiled(rng, args, {})) for _ in range(8 * CALLS)]
    assert not all(returned)


@pytest.mark.loops
@pytest.mark.parametrize("check_invariants", [None, False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_constructors_given_one_wrong_part(layout, check_invariants):
    name, rng = f"{layout}_tensor".removeprefix("torch."), np.random.default_rng(0)

    def construct_and_multiply(*parts):
        tensor = getattr(torch, name)(*parts, check_invariants=check_invariants)
        return tensor * tensor, tensor.sum(), tensor

    returned = []
    for _ in range(5 * CALLS):
        valid = twins(rng, random_shape(rng, least_dims=2), layout).sparse
        parts = [*torch.sparse.components(valid), valid._shape][: rng.choice([-1, 9, 9])]
        returned.append(outcome(name, construct_and_multiply, *with_one_spoiled(rng, parts, {})))
    assert any(returned) and not all(returned)


X, SPARSE, HUGE = torch.ones(2, 2), torch.eye(2).to_sparse(), 2**58
REFUSALS = [
    (lambda: torch.mm(X, [1.0]), TypeError, "mm(): argument 'mat2' must be Tensor, not list of float"),
    (lambda: torch.cat([X, None]), TypeError, "cat(): "),
    (lambda: X.sum("rows"), TypeError, "sum(): argument 'dim' must be int or tuple of ints, not str"),
    (lambda: X.add_(None), TypeError, "argument 'other' must be Tensor or Number, not NoneType"),
    (lambda: torch.relu_([1.0]), TypeError, "relu_(): argument 'input' must be Tensor, not list"),
    (lambda: X.mvlgamma(HUGE), RuntimeError, "p is at most 65536"),
    (lambda: torch.einsum(X, 2), TypeError, "subscripts must be a list"),
    (lambda: SPARSE.diagflat(-(2**63)), RuntimeError, "overflow"),
    (lambda: torch.zeros(0, 0).to_sparse_bsr(2**40), RuntimeError, "blocksize"),
    (lambda: torch.zeros([1] * 64).pinverse(), RuntimeError, "at most 64 dims"),
    (lambda: torch.zeros(HUGE, layout=torch.sparse_coo).unbind(), RuntimeError, "past the limit of 2**28"),
    (lambda: X[0, :1].expand(HUGE).split(1), RuntimeError, "past the limit of 2**28"),
    (lambda: X.tensor_split(2**30), RuntimeError, "past the limit of 2**28"),
    (lambda: X[torch.tensor([0]), torch.zeros([1] * 33).long()], RuntimeError, "index() takes at most 32 dims"),
    (lambda: torch.range(1j, 3), RuntimeError, "unsupported range"),
    (lambda: torch.tensor([2**64 - 1, 0]), RuntimeError, "without overflow"),
    (lambda: torch.zeros([1] * 65), RuntimeError, "at most 64 dims"),
    (lambda: torch.zeros([1] * 64).unsqueeze(0), RuntimeError, "at most 64 dims"),
    (lambda: torch.zeros([1] * 64).to_sparse().unsqueeze(0), RuntimeError, "at most 64 dims"),
    (lambda: torch.zeros(2**32, 2**32, layout=torch.sparse_coo), RuntimeError, "overflow"),
    (lambda: torch.zeros(HUGE), RuntimeError, "can't allocate memory"),
    (lambda: X.repeat(HUGE, 1), RuntimeError, "can't allocate memory"),
    (lambda: X[0, :1].expand(HUGE).clone(), RuntimeError, "can't allocate memory"),
    (lambda: X[0, :1].expand(HUGE).sin(), RuntimeError, "can't allocate memory"),
    (lambda: X[:1, :1].expand(2**29, 1) * X[:1, :1].expand(1, 2**29), RuntimeError, "can't allocate memory"),
    (lambda: torch.zeros(HUGE, 2, layout=torch.sparse_coo).to_sparse_csr(), RuntimeError, "can't allocate memory"),
    (lambda: torch.zeros(2**16, 2**16, layout=torch.sparse_coo).exp(), RuntimeError, "to_dense()"),
    (
        lambda: SPARSE.unique(),
        NotImplementedError,
        "unique() needs a strided tensor, not torch.sparse_coo; call to_dense()",
    ),
]


@pytest.mark.parametrize(("call", "kind", "message"), REFUSALS, ids=[message for *_, message in REFUSALS])
def test_a_refusal_names_its_cause(call, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        call()


def test_ints_on_both_sides_of_2_to_the_63_are_read_exactly():
    assert torch.tensor([2**64 - 1, 2**53 + 1, 0], dtype=torch.uint64).tolist() == [2**64 - 1, 2**53 + 1, 0]


def test_a_step_that_is_never_taken_may_be_huge():
    x = torch.ones(3, requires_grad=True)
    (x.unfold(0, 2, 2**70).sum() + x.as_strided([1], [2**70]).sum()).backward()
    assert x.grad.tolist() == [2, 1, 0]
