"""Our own samples, and the rule that every declared op has some."""

import pytest

from atenshim._core.registry import OPS
from atenshim.testing import assert_parity
from tests.parity import samples
from tests.parity.tables import SAMPLES

samples.load()


@pytest.mark.parametrize("name", sorted(SAMPLES))
def test_samples(name):
    cases = [case for generate in SAMPLES[name] for case in generate(*[name][: generate.__code__.co_argcount])]
    assert cases
    for position, (fn, *inputs) in enumerate(cases):
        try:
            assert_parity(fn, *inputs)
        except AssertionError as failure:
            failure.add_note(f"sample {position} of {name}: {inputs!r:.1500}")
            raise


def test_every_op_has_samples():
    from tests.parity.op_db import ENTRIES

    names = {info.name.removeprefix("nn.functional.") for info in ENTRIES}
    sampled = {*SAMPLES, *names, *(name.replace(".", "_") for name in names)}
    assert not [name for name, declared in OPS.items() if sampled.isdisjoint(declared.spellings())]
