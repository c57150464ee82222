import pytest
from hypothesis import settings

from tests.arm.tools import install

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def arm():
    """Arm's tools, installed on first use. `-m "not arm"` leaves out the tests that need them."""
    return install()


def pytest_collection_modifyitems(items):
    for item in items:
        if "arm" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.arm)
