"""A setting that OpenBLAS reads as it loads. The package imports this first, before NumPy."""

import os

# After a product, its idle threads spin for 2**26 cycles, on the cores that the next sparse op needs. This is 2**20.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
