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
