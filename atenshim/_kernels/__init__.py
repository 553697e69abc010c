"""Arrays in, arrays out: NumPy and SciPy calls, the tuned loops that stand in for them, and the thread pool."""
