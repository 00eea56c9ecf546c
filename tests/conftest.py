import os
from pathlib import Path

import pytest
from hypothesis import settings

from mastery.streams.local import ports

pytest_plugins = ["support.brokers", "support.workers"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Test processes share the ports out, so that none takes one that another's server is about to use.
if worker := os.environ.get("PYTEST_XDIST_WORKER"):
    share = slice(
        int(worker.removeprefix("gw")), None, int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    )
    ports._QUIET_PORTS = ports._QUIET_PORTS[share]


@pytest.fixture(scope="session")
def learner_data():
    """The folder of real learner data, which cannot be shipped with the project."""
    if not os.environ.get("LEARNER_DATA"):
        pytest.skip("set LEARNER_DATA to the folder of real learner data")
    return Path(os.environ["LEARNER_DATA"])
