"""The tables that the modules in samples/ fill in."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter

from atenshim.testing import assert_parity

SAMPLES = defaultdict(list)


class Sweep:
    """Compares samples of which torch may refuse some. That it refused all would mean that the call is misspelt."""

    def __init__(self):
        self.has_result = False

    def __call__(self, fn, *inputs):
        def noted(*args):
            result = fn(*args)
            self.has_result = True
            return result

        assert_parity(noted, *inputs, may_raise=True)


def refused(fn, *inputs):
    assert_parity(fn, *inputs, raises=RuntimeError)


def samples(*op_names, check=None):
    """Register a generator of `(fn, *inputs)` tuples for `check`, or else a Sweep, as the samples of these ops.

    If it takes an argument, it is called once with each name.
    """

    def register(generate):
        for name in op_names:
            SAMPLES[name].append((generate, check))
        return generate

    return register


def by_name(name):
    """`call(torch, input, args, kwargs)` for a function such as "linalg.solve", or else for a method or property."""

    def call(torch, input, args, kwargs):
        try:
            function = attrgetter(name)(torch)
        except AttributeError:
            function = None
        if callable(function) and not name.startswith("__") and name != "to":
            return function(input, *args, **kwargs)
        member = getattr(input, name)
        return member(*args, **kwargs) if callable(member) else member

    return call


@dataclass
class OpDbRule:
    call: Callable | None = None  # replaces by_name, as when a result is unspecified and must be normalised
    differences: dict = field(default_factory=dict)  # id in docs/differences.md -> (sample, dtype) -> bool


OP_DB_RULES = defaultdict(OpDbRule)


def op_db_call(*names):
    """Register `call(torch, name, input, args, kwargs)` as the way to run these op_db entries."""

    def register(call):
        for name in names:
            OP_DB_RULES[name].call = call
        return call

    return register


def deliberate(difference, *names, when):
    """Mark the op_db samples for which `when(sample, dtype)` holds as showing a listed difference."""
    for name in names:
        OP_DB_RULES[name].differences[difference] = when
