from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of public instances, which is no part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the public instances are absent")
    return SHARED_DATA
