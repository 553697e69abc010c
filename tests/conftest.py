import os
from pathlib import Path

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
    parser.addoption("--force-bases", action="store_true", help="lower every size threshold, and run no loop")
    parser.addoption(
        "--force-loops", action="store_true", help="lower every size threshold, and check the loops' bounds"
    )
    parser.addoption("--matrices", type=Path, help="a folder of Matrix Market files, such as SuiteSparse's")
    parser.addoption("--cora", type=Path, help="a folder with the Cora data, as examples/gcn.py reads it")
    parser.addoption("--used-names", type=Path, help="a table with a header, whose first column is torch's names")


@pytest.fixture
def outside_data(request):
    """The path that an option gives. The test is skipped without one."""
    return lambda option: request.config.getoption(option) or pytest.skip(f"needs {option}=PATH")


def pytest_generate_tests(metafunc):
    if "matrix_file" in metafunc.fixturenames:
        folder = metafunc.config.getoption("--matrices")
        paths = sorted(folder.rglob("*.mtx")) if folder else []
        if folder and not paths:
            raise pytest.UsageError(f"--matrices: there is no .mtx file under {folder}")
        metafunc.parametrize("matrix_file", paths, ids=lambda path: path.name)


def pytest_configure(config):
    if config.getoption("--force-loops"):
        os.environ.update(ATENSHIM_LOWER_THRESHOLDS="1", NUMBA_BOUNDSCHECK="1")
    elif config.getoption("--force-bases"):
        os.environ.update(ATENSHIM_LOWER_THRESHOLDS="1", ATENSHIM_TUNED_THRESHOLD=str(2**60))
    else:  # size alone decides, so that the way a test takes does not depend on the tests before it
        os.environ.setdefault("ATENSHIM_TUNED_THRESHOLD", str(1 << 20))
