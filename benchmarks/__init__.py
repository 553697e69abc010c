"""Timings beside torch and SciPy: `python -m benchmarks`."""

# Fresh-page faults swing a row threefold, so freed memory is kept, for all libraries alike.
STEADY_MALLOC = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**33)}
