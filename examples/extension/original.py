"""Compile graphops.cpp against real torch, which then has `torch.ops.graphops`."""

import sys
from pathlib import Path

SOURCE = Path(__file__).with_name("graphops.cpp")


def load():
    """Needs a C++ compiler and ninja. torch keeps the build in its extension cache, and reuses it."""
    from torch.utils import cpp_extension

    # Without OpenMP, parallel_for runs on one thread. Numba compiles for this processor, so the C++ does too.
    flags = ["-fopenmp", "-march=native"] if sys.platform == "linux" else []
    cpp_extension.load(
        "graphops", [str(SOURCE)], extra_cflags=["-O3", *flags], extra_ldflags=flags, is_python_module=False
    )
