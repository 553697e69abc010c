"""What works on a strided tensor works on a sparse one, with the same result and the same gradient."""

import numpy as np
import pytest
from hypothesis import given, settings

import atenshim as torch
from tests.compat.everyday_calls import CALLS, Chooser
from tests.compat.sparse_specs import random_shape, seeds, twins

pytestmark = [pytest.mark.loops, pytest.mark.filterwarnings("ignore:degrees of freedom")]


def flattened(result):
    return [leaf for item in result for leaf in flattened(item)] if isinstance(result, tuple | list) else [result]


def run(name, seed, dtype, form):
    """The results, made strided, and the gradients of every operand's values."""
    rng, leaves = np.random.default_rng(seed), []

    def operand(shape, may_be_strided=True):
        pair, is_strided = twins(rng, tuple(shape), dtype=dtype), may_be_strided and rng.random() < 0.35
        leaves.append(pair.values)
        return pair.strided if is_strided else getattr(pair, form)

    results = flattened(CALLS[name](Chooser(seed, operand), operand(random_shape(rng), may_be_strided=False)))
    for result in results:
        if isinstance(result, torch.Tensor) and result.is_sparse and result.is_coalesced():
            torch.sparse_coo_tensor(result.indices(), result.values(), result.shape, is_coalesced=True)
    results = [
        result.to_dense(masked_grad=name != "conversions") if isinstance(result, torch.Tensor) else torch.tensor(result)
        for result in results
    ]
    terms = [(r * (torch.arange(r.numel()).reshape(r.shape) % 5 - 1.5)).sum().real for r in results if r.requires_grad]
    if terms:
        sum(terms).backward()
    return results + [torch.zeros_like(leaf) if leaf.grad is None else leaf.grad for leaf in leaves]


def check(name, seed, dtype):
    try:
        expected = run(name, seed, dtype, "strided")
    except (RuntimeError, IndexError, TypeError):
        return  # the random arguments do not suit the shape or the dtype
    torch.testing.assert_close(run(name, seed, dtype, "sparse"), expected, equal_nan=True)


@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=60)
@given(seed=seeds)
def test_float64(name, seed):
    check(name, seed, torch.float64)


@pytest.mark.parametrize("dtype", [torch.bool, torch.int8, torch.bfloat16, torch.complex128], ids=str)
@pytest.mark.parametrize("name", CALLS)
def test_other_dtypes(name, dtype):
    for seed in range(6):
        check(name, seed, dtype)


@pytest.mark.parametrize("name", CALLS)
def test_the_random_arguments_are_often_valid(name):
    def is_valid(seed):
        try:
            return bool(run(name, seed, torch.float64, "strided"))
        except (RuntimeError, IndexError, TypeError):
            return False

    assert sum(map(is_valid, range(20))) >= 5


def test_copying_a_number_fills_every_cell():
    assert torch.eye(2).to_sparse_csr().copy_(3.0).to_dense().tolist() == [[3, 3], [3, 3]]


@pytest.mark.parametrize("shape", [(2, 0), (2,)])
def test_a_0_dim_sparse_operand_promotes_as_a_0_dim_one(shape):
    assert (torch.ones(shape) / torch.tensor(2.0, dtype=torch.float64).to_sparse()).dtype is torch.float32
