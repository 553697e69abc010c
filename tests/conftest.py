import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.behaviour", "tests.library_cases")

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
    parser.addoption("--force-loops", action="store_true", help="run the Numba loops on every size, with bounds checks")


def pytest_configure(config):
    if config.getoption("--force-loops"):
        os.environ.update(ATENSHIM_TUNED_THRESHOLD="0", NUMBA_BOUNDSCHECK="1")
