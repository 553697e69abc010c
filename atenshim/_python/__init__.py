"""Tensor's Python face: operators, printing, pickling and torch's legacy spellings."""

from atenshim._python import (
    accessor,
    assertions,
    backward,
    callbacks,
    default_device,
    legacy,
    operators,
    pickling,
    print_arrays,
    print_options,
    printing,
    scalars,
    settings,
    sharing,
    storage,
    subclasses,
)
