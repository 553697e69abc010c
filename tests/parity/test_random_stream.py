"""After the same seed, each call gives torch's numbers and leaves the generator in torch's state."""

import numpy as np
import pytest
import torch

import atenshim
from atenshim._kernels import tuning

FLOATS = ["float32", "float64", "float16", "bfloat16"]
INTEGERS = ["int64", "int32", "int16", "int8", "uint8"]


def outcome(library, draw, dtype, seed):
    library.manual_seed(seed)
    result = draw(library, getattr(library, dtype))
    values = (result.to(library.complex128) if result.dtype.is_complex else result).tolist()
    return np.array(values), str(result.dtype), result.stride(), library.get_rng_state().tolist()[:5016]


def compare(draw, dtype, ulps=0):
    for seed in (0, 42, -3, 2**40 + 1):
        (ours, *our_rest), (theirs, *their_rest) = (outcome(lib, draw, dtype, seed) for lib in (atenshim, torch))
        assert our_rest == their_rest
        if ulps:
            slack = ulps * torch.finfo(getattr(torch, dtype)).eps
            np.testing.assert_allclose(ours, theirs, rtol=slack, atol=slack)
        else:
            np.testing.assert_array_equal(ours, theirs)


@pytest.fixture(params=["numpy", "loops"])
def _either_path(request, monkeypatch):
    monkeypatch.setattr(tuning, "threshold", 0 if request.param == "loops" else 1 << 40)


EXACT = {
    "rand": (lambda t, d: t.rand(7, 300, dtype=d), [*FLOATS, "complex64", "complex128"]),
    "rand_scalar": (lambda t, d: t.rand((), dtype=d), FLOATS),
    "rand_empty": (lambda t, d: t.rand(0, 3, dtype=d), FLOATS),
    "rand_like_transposed": (lambda t, d: t.rand_like(t.empty(4, 8, dtype=d).t()), FLOATS),
    "uniform_": (lambda t, d: t.empty(2000, dtype=d).uniform_(-0.3, 1.7), [*FLOATS, "complex64"]),
    "uniform_permuted": (lambda t, d: t.empty(2, 3, 4, dtype=d).permute(2, 0, 1).uniform_(), FLOATS),
    "randint": (lambda t, d: t.randint(3, 100, (700,), dtype=d), FLOATS + INTEGERS),
    "randint_negative": (lambda t, d: t.randint(-5, 5, (70,), dtype=d), ["int64", "int8", "float32"]),
    "randint_bool": (lambda t, d: t.randint(2, (70,), dtype=d), ["bool"]),
    "randint_below_2**28": (lambda t, d: t.randint(2**28 - 1, (70,), dtype=d), ["int64", "int32"]),
    "randint_2**28": (lambda t, d: t.randint(2**28, (70,), dtype=d), ["int64", "int32"]),
    "randint_widest": (lambda t, d: t.randint(-(2**63), 2**63 - 1, (70,), dtype=d), ["int64"]),
    "randint_like": (lambda t, d: t.randint_like(t.empty(4, 8, dtype=d).t(), 2, 9), ["int64", "float32"]),
    "random_": (lambda t, d: t.empty(70, dtype=d).random_(), [*FLOATS, *INTEGERS, "bool"]),
    "random_to": (lambda t, d: t.empty(70, dtype=d).random_(9), ["int64", "float32"]),
    "random_from": (lambda t, d: t.empty(70, dtype=d).random_(-9, None), ["int64", "int32", "int8", "float32"]),
    "random_all": (lambda t, d: t.empty(70, dtype=d).random_(-(2**63), None), ["int64"]),
    "randperm": (lambda t, d: t.randperm(100, dtype=d), ["int64", "int32", "uint8", "float32"]),
    "randperm_long": (lambda t, d: t.randperm(5000, dtype=d), ["int64"]),
    "randperm_short": (lambda t, d: t.randperm(0, dtype=d).sum() + t.randperm(1, dtype=d), ["int64"]),
    "bernoulli_": (lambda t, d: t.empty(2500, dtype=d).bernoulli_(0.3), [*FLOATS, "bool", "int64"]),
    "bernoulli_certain": (lambda t, d: t.empty(9, dtype=d).bernoulli_(0) - t.empty(9).bernoulli_(1), ["float32"]),
    "bernoulli_transposed": (lambda t, d: t.empty(5, 9, dtype=d).t().bernoulli_(0.6), ["float32"]),
    "bernoulli_tensor": (lambda t, d: t.empty(5, 9).t().bernoulli_(t.rand(5, dtype=d)), FLOATS),
    "bernoulli": (lambda t, d: t.bernoulli(t.rand(9, 20, dtype=d).t()), FLOATS),
    "bernoulli_p": (lambda t, d: t.bernoulli(t.empty(9, 20, dtype=d).t(), 0.2), FLOATS),
    "exponential_": (lambda t, d: t.empty(500, dtype=d).exponential_(2.5), ["float32"]),
    "geometric_": (lambda t, d: t.empty(500, dtype=d).geometric_(0.2), ["float32", "int64"]),
    "randn_few": (lambda t, d: t.randn(5, dtype=d) + t.randn(5, dtype=d) + t.randn(1, dtype=d), ["float32"]),
    "multinomial": (lambda t, d: t.multinomial(t.rand(4, 30, dtype=d), 7), FLOATS[:2]),
    "multinomial_one": (lambda t, d: t.multinomial(t.rand(30, dtype=d), 1), FLOATS[:2]),
    "multinomial_one_replaced": (lambda t, d: t.multinomial(t.rand(6, 30, dtype=d), 1, True), FLOATS[:2]),
    "multinomial_replaced": (lambda t, d: t.multinomial(t.rand(4, 30, dtype=d), 70, True), FLOATS[:2]),
    "poisson": (lambda t, d: t.poisson(t.randint(40, (9, 20), dtype=d)), FLOATS[:2]),
}

# The last bits of these depend on which logarithm, sine and cosine the CPU gets, in torch too.
CLOSE = {
    "randn_few": lambda t, d: t.randn(3, dtype=d) + t.randn(4, 3, dtype=d),
    "randn_blocks": lambda t, d: t.randn(64, 5, dtype=d),
    "randn_ragged": lambda t, d: t.randn(333, dtype=d),
    "normal_": lambda t, d: t.empty(40, dtype=d).normal_(1.5, 0.3),
    "normal_transposed": lambda t, d: t.empty(5, 9, dtype=d).t().normal_(1.5, 0.3),
    "randn_like": lambda t, d: t.randn_like(t.empty(5, 9, dtype=d).t()),
    "normal_sized": lambda t, d: t.normal(2.0, 0.5, (4, 5), dtype=d),
    "normal_means": lambda t, d: t.normal(t.rand(4, 5, dtype=d).t(), 0.5),
    "normal_stds": lambda t, d: t.normal(1.0, t.rand(4, 5, dtype=d)),
    "normal_both": lambda t, d: t.normal(t.rand(4, 1, dtype=d), t.rand(5, dtype=d)),
    "exponential_": lambda t, d: t.empty(50, dtype=d).exponential_(0.7),
    "cauchy_": lambda t, d: t.empty(50, dtype=d).cauchy_(1, 0.5),
    "log_normal_": lambda t, d: t.empty(51, dtype=d).log_normal_(0.1, 0.5),
}


@pytest.mark.usefixtures("_either_path")
@pytest.mark.parametrize("name", EXACT)
def test_exact_draws(name):
    draw, dtypes = EXACT[name]
    for dtype in dtypes:
        compare(draw, dtype)


@pytest.mark.parametrize("name", CLOSE)
def test_draws_through_transcendental_functions(name):
    for dtype in FLOATS + (["complex64", "complex128"] if name.startswith(("randn", "normal_tr")) else []):
        compare(CLOSE[name], dtype, ulps=4)


@pytest.mark.parametrize("draws", [0, 1, 3, 311, 312, 700])
@pytest.mark.parametrize(("writer", "reader"), [(torch, atenshim), (atenshim, torch)])
def test_each_library_resumes_from_the_state_of_the_other(writer, reader, draws):
    source = writer.Generator().manual_seed(7)
    writer.empty(draws).log_normal_(generator=source)
    resumed = reader.Generator().set_state(reader.tensor(source.get_state().tolist(), dtype=reader.uint8))
    assert resumed.initial_seed() == 7
    assert reader.randn(3, generator=resumed).tolist() == writer.randn(3, generator=source).tolist()
    assert reader.rand(700, generator=resumed).tolist() == writer.rand(700, generator=source).tolist()
