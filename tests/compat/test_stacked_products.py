"""Long stacks of tiny matrices, which are multiplied without BLAS."""

import numpy as np
import pytest

import atenshim as torch

LONG = 70_000


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.complex128, np.int64])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((LONG, 3, 3), (LONG, 3, 3)),
        ((2, 3), (LONG, 3, 2)),
        ((LONG, 1, 2, 2), (3, 2, 1)),
        ((0, 1, 2, 2), (LONG, 2, 2)),
        ((LONG, 0, 2), (LONG, 2, 2)),
    ],
)
def test_each_pair_is_multiplied(left, right, dtype):
    generator = np.random.default_rng(0)
    a, b = (generator.integers(-9, 9, shape).astype(dtype) for shape in (left, right))
    product = torch.from_numpy(a) @ torch.from_numpy(b)
    assert product.is_contiguous()
    np.testing.assert_array_equal(product.numpy(), a @ b, strict=True)


@pytest.mark.filterwarnings("error")
def test_overflow_is_silent():
    huge = torch.full((LONG, 3, 3), 1e30)
    assert (huge @ huge).isinf().all()
