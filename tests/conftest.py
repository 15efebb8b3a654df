from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("emmy", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("emmy")


@pytest.fixture(scope="session")
def data():
    """The folder of public logs, which lies beside the checkout and is not part of it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public logs are not in ../shared/data")
    return folder
