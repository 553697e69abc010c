"""Places where NumPy's answer is not torch's, on dense tensors."""

import warnings
from math import inf, isnan, nan

import numpy as np
import pytest

import atenshim as torch


def test_integers_promote_to_float32():
    integers = torch.tensor([1, 2])
    for result in (integers * 2.5, integers / 2, integers + torch.ones(2), integers**0.5):
        assert result.dtype is torch.float32


@pytest.mark.parametrize("scalar", [torch.tensor(2.0, dtype=torch.float64), np.float64(2)])
def test_a_float64_scalar_does_not_widen_float32(scalar):
    assert (torch.ones(2) * scalar).dtype is (scalar * torch.ones(2)).dtype is torch.float32


def test_division_is_true_division():
    assert (torch.tensor([49.0]) / 49).item() == 1


@pytest.mark.parametrize("dtype", [torch.bool, torch.int8, torch.int64])
def test_the_root_of_integers_is_float32(dtype):
    assert torch.ones(2, dtype=dtype).sqrt().dtype is torch.float32


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int8])
def test_small_integers_sum_in_int64(dtype):
    ones = torch.ones(300, dtype=dtype)
    for total in (ones.sum(), ones.cumsum(0)[-1]):
        assert (total.dtype, total.item()) == (torch.int64, 300)


def test_integers_wrap_around():
    assert (torch.tensor([1], dtype=torch.int8) + 300).tolist() == [45]


@pytest.mark.parametrize("divide", [torch.floor_divide, torch.remainder, torch.fmod])
def test_integer_division_by_zero_raises(divide):
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        divide(torch.tensor([1]), 0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves_accumulate_in_float32(dtype):
    ones = torch.ones(4096, 2, dtype=dtype)
    assert ones.sum(0).tolist() == ones.cumsum(0)[-1].tolist() == [4096, 4096]
    assert ones.mean(0).tolist() == [1, 1]


@pytest.mark.parametrize("width", [2, 5])
def test_float32_does_not_drift_down_a_million_rows(width):
    tenths = torch.full((1_000_000, width), 0.1)
    for totals in (tenths.sum(0), tenths.t().sum(1), tenths[:, :1].sum(0), tenths.cumsum(0)[-1]):
        assert totals.tolist() == pytest.approx([100_000] * len(totals), rel=2e-6)


def test_reductions_give_the_same_bits_on_any_number_of_threads():
    x = torch.from_numpy(np.random.default_rng(0).normal(size=(60_001, 11)).astype(np.float32))
    threads, results = torch.get_num_threads(), []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            results.append([x.sum(), x.sum(0), x.sum(1), x.softmax(1)])
    finally:
        torch.set_num_threads(threads)
    assert all(map(torch.equal, *results))


@pytest.mark.parametrize("size", [3, 1 << 19])
def test_invalid_arithmetic_is_silent(size):
    zeros = torch.zeros(size)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for result in (zeros / 0, (zeros - 1).sqrt(), zeros.log().softmax(0), zeros.clone().div_(0)):
            assert result.isnan().all()


def test_the_sign_of_nan_is_zero():
    assert torch.tensor([nan, -inf]).sign().tolist() == [0, -1]


def test_scalars_are_tensors():
    one = torch.tensor(1.0)
    for result in (one + one, one.exp(), one.clamp(0, 2), one > 0, one.sum(), torch.ones(3).max(), one.any()):
        assert (type(result), result.shape) == (torch.Tensor, ())
        assert result.zero_().item() == 0


def test_a_descending_stable_sort_keeps_the_order_of_ties():
    assert torch.tensor([1, 2, 1, 2]).argsort(descending=True, stable=True).tolist() == [1, 3, 0, 2]


def test_max_picks_the_first_tie_and_the_first_nan():
    values, indices = torch.tensor([[1, 5, 5], [7, nan, nan]]).max(1)
    assert (values[0], isnan(values[1]), indices.tolist()) == (5, True, [1, 1])


@pytest.mark.parametrize(("dims", "expected"), [((), [0, 0.5, 0.5]), ((0,), [0, 1, 0])])
def test_only_the_whole_max_splits_its_gradient_among_ties(dims, expected):
    x = torch.tensor([1.0, 5, 5], requires_grad=True)
    (x.max(*dims).values if dims else x.max()).backward()
    assert x.grad.tolist() == expected


def test_std_divides_by_one_less_than_the_count():
    assert torch.tensor([1.0, 2, 3]).std().item() == 1


def test_equal_elements_have_no_deviation():
    assert torch.full((1001,), 0.1).std().item() == 0


def test_the_median_is_the_lower_middle():
    assert torch.tensor([4.0, 1, 3, 2]).median().item() == 2


def test_squeezing_a_long_dim_does_nothing():
    assert torch.ones(2, 1).squeeze(0).shape == (2, 1)


def test_negative_strides_and_steps_are_refused():
    with pytest.raises(ValueError, match="negative"):
        torch.from_numpy(np.arange(3)[::-1])
    with pytest.raises(ValueError, match="step"):
        torch.ones(3)[::-1]


def test_an_integer_index_is_applied_before_a_list():
    assert torch.ones(2, 3, 4)[0, :, [0, 1]].shape == (3, 2)


def test_index_select_refuses_a_negative_index():
    with pytest.raises(IndexError):
        torch.ones(3).index_select(0, torch.tensor([-1]))
