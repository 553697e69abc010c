"""`torch.__config__`: how this installation is built, as text."""

import numpy
import scipy

from atenshim._kernels.pool import get_num_threads


def show() -> str:
    """The libraries that do the computing, with their versions."""
    return f"atenshim, built on:\n  - NumPy {numpy.__version__}\n  - SciPy {scipy.__version__}\n"


def parallel_info() -> str:
    """How many threads an op may use."""
    return f"ATen/Parallel:\n\tat::get_num_threads() : {get_num_threads()}\n"
