"""Reading and writing matrices as Matrix Market (.mtx, .mtx.gz) and SciPy (.npz) files."""

from atenshim.io._formats import read, write

__all__ = ["read", "write"]
