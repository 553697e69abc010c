"""Timings beside torch and SciPy: `python -m benchmarks`."""
