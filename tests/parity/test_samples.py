"""Our own samples, and the rule that every declared op has some."""

import pytest

from atenshim._core.registry import OPS
from tests.parity import samples
from tests.parity.tables import SAMPLES, Sweep

samples.load()


@pytest.mark.parametrize("name", sorted(SAMPLES))
def test_samples(name):
    sweep = Sweep()
    cases = [
        (check or sweep, *case)
        for generate, check in SAMPLES[name]
        for case in generate(*[name][: generate.__code__.co_argcount])
    ]
    assert cases
    for position, (check, fn, *inputs) in enumerate(cases):
        try:
            check(fn, *inputs)
        except AssertionError as failure:
            failure.add_note(f"sample {position} of {name}: {inputs!r:.1500}")
            raise
    assert sweep.has_result or all(check for _, check in SAMPLES[name]), "every sample raises; if meant, check=refused"


def test_every_op_has_samples():
    from tests.parity.op_db import ENTRIES
    from tests.parity.test_sparse_overloads import OVERLOADS

    names = {info.name.removeprefix("nn.functional.") for info in ENTRIES}
    sampled = {*SAMPLES, *names, *(name.replace(".", "_") for name in names)}
    sampled |= {overload.partition(".")[0] for overload in OVERLOADS}
    assert not [name for name, declared in OPS.items() if sampled.isdisjoint(declared.spellings())]
