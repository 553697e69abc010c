"""Matrix files: Matrix Market and .npz to read and write, MATLAB and Harwell-Boeing to read."""

from atenshim.io._formats import read, write

__all__ = ["read", "write"]
