"""Compile graphops.cpp against real torch, which then has `torch.ops.graphops`."""

import sys
from pathlib import Path

SOURCE = Path(__file__).with_name("graphops.cpp")


def load():
    """Needs a C++ compiler and ninja. torch keeps the build in its extension cache, and reuses it."""
    from torch.utils import cpp_extension

    openmp = ["-fopenmp"] if sys.platform == "linux" else []  # without it, parallel_for runs on one thread
    cpp_extension.load(
        "graphops", [str(SOURCE)], extra_cflags=["-O3", *openmp], extra_ldflags=openmp, is_python_module=False
    )
