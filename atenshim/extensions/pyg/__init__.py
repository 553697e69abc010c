"""pyg_lib's interface, as PyG uses it on one machine. It has no `partition`, so PyG sees that METIS is absent."""

from atenshim.extensions.pyg import _operators, ops, sampler  # noqa: F401 - the first defines ops.pyg

__version__ = "0.9.0"

__all__ = ["cuda_version", "ops", "sampler"]


def cuda_version() -> int:
    """-1, which means a build without CUDA."""
    return -1
