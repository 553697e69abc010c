"""New tensors: factories, constructors, copies and random draws."""

from atenshim._ops.creation import (
    casting,
    construction,
    factories,
    random_factories,
    random_fills,
    random_gamma,
    ranges,
)
