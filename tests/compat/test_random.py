import copy
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import atenshim as torch

# Recorded from torch 2.13.0+cpu on an AMD CPU. On some others torch hands these two distributions to MKL.


def test_recorded_bernoulli():
    torch.manual_seed(42)
    assert torch.empty(24).bernoulli_(0.3).tolist() == [
        1,
        1,
        1,
        1,
        0,
        0,
        0,
        0,
        1,
        1,
        1,
        0,
        0,
        0,
        0,
        0,
        1,
        0,
        0,
        0,
        1,
        0,
        0,
        0,
    ]
    assert torch.randint(1000, (2,)).tolist() == [693, 677]


def test_recorded_large_bernoulli():
    torch.manual_seed(42)
    kept = np.flatnonzero(torch.empty(300_001).bernoulli_(0.7).numpy())
    assert (len(kept), kept.sum()) == (209954, 31502952011)
    assert torch.randint(1000, (2,)).tolist() == [21, 637]


def test_recorded_exponential():
    torch.manual_seed(42)
    expected = [0.029957007845401073, 0.03248806439669265, 0.06595838999204529, 0.02700647589534708]
    assert torch.empty(4, dtype=torch.float64).exponential_(2).tolist() == pytest.approx(expected, rel=1e-15)
    assert torch.randint(1000, (2,)).tolist() == [950, 113]


def test_an_unseeded_process_has_a_seed_of_its_own_and_has_not_loaded_numpy_random():
    code = "import atenshim, sys; assert 'numpy.random' not in sys.modules; print(atenshim.initial_seed())"
    assert len({subprocess.check_output([sys.executable, "-c", code]) for _ in range(2)}) == 2


def test_manual_seed_leaves_other_generators_alone():
    before = random.getstate(), np.random.get_state()[1].tolist()
    assert torch.manual_seed(-1) is torch.default_generator
    torch.rand(3)
    assert torch.initial_seed() == 2**64 - 1
    assert before == (random.getstate(), np.random.get_state()[1].tolist())


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g)), torch.Generator.clone_state]
)
def test_a_copy_goes_on_alike_and_apart(duplicate):
    generator = torch.Generator().manual_seed(5)
    torch.randn(1, generator=generator)  # leaves half of a pair
    twin = duplicate(generator)
    assert torch.randn(4, generator=twin).tolist() == torch.randn(4, generator=generator).tolist()


def test_fork_rng_puts_the_stream_back():
    with torch.random.fork_rng():
        inside = torch.rand(3)
    assert torch.rand(3).tolist() == inside.tolist()


@pytest.mark.parametrize(
    ("state", "error"),
    [
        (torch.zeros(5056), TypeError),
        (torch.zeros(10, dtype=torch.uint8), RuntimeError),
        (torch.zeros(5056, dtype=torch.uint8), RuntimeError),
        (torch.full((5056,), 255, dtype=torch.uint8), RuntimeError),
    ],
)
def test_a_bad_state_is_refused_and_changes_nothing(state, error):
    before = torch.get_rng_state()
    with pytest.raises(error, match="state"):
        torch.set_rng_state(state)
    assert torch.equal(torch.get_rng_state(), before)


def test_threads_take_whole_turns_at_a_generator():
    def draw(_):
        return torch.randn(1001, generator=generator).tolist()

    generator = torch.Generator().manual_seed(1)
    with ThreadPoolExecutor(8) as pool:
        shared = list(pool.map(draw, range(200)))
    generator.manual_seed(1)
    assert sorted(shared) == sorted(map(draw, range(200)))


def test_integers_in_a_float_are_never_rounded_out_of_range():
    drawn = torch.randint(257, 1001, (5000,), dtype=torch.bfloat16)
    assert 257 <= drawn.min().item() <= drawn.max().item() <= 1000


def test_a_category_without_weight_comes_last():
    assert torch.multinomial(torch.tensor([[0.0, 1e-7, 0.0]] * 500).half(), 1).unique().tolist() == [1]
