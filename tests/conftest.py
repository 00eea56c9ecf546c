import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["support.brokers", "support.workers"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def learner_data():
    """The folder of real learner data, which cannot be shipped with the project."""
    if not os.environ.get("LEARNER_DATA"):
        pytest.skip("set LEARNER_DATA to the folder of real learner data")
    return Path(os.environ["LEARNER_DATA"])
