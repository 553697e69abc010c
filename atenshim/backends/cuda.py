"""cuBLAS's flags. As in torch, they have no bearing on the CPU."""

from types import SimpleNamespace

matmul = SimpleNamespace(allow_tf32=False)


def is_built() -> bool:
    """Always False: atenshim has no CUDA code."""
    return False
