import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.behaviour", "tests.entry_cases", "tests.idiom_cases", "tests.library_cases")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--force-loops", action="store_true", help="lower every size threshold, and check the loops' bounds"
    )


def pytest_configure(config):
    if config.getoption("--force-loops"):
        os.environ.update(ATENSHIM_LOWER_THRESHOLDS="1", NUMBA_BOUNDSCHECK="1")
    else:  # size alone decides, so that the way a test takes does not depend on the tests before it
        os.environ.setdefault("ATENSHIM_TUNED_THRESHOLD", str(1 << 20))
