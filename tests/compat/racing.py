"""Running a test's body on threads that interleave often."""

import sys
from concurrent.futures import ThreadPoolExecutor


def race(work, threads):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, range(threads)))
    finally:
        sys.setswitchinterval(interval)
