"""Fixtures for tests on Apache Kafka. Where it cannot be had they skip, except in CI."""

import os
import secrets
import subprocess

import pytest

from mastery.streams.connection import Connection
from mastery.streams.local import LocalBroker, NoLocalKafkaError, kafka_runtime


@pytest.fixture(scope="session")
def runtime():
    """Java and Kafka's jars, for a test that runs brokers of its own."""
    try:
        return kafka_runtime()
    except NoLocalKafkaError as error:
        if os.environ.get("CI", "").lower() in ("true", "1"):
            raise
        pytest.skip(f"no local Kafka: {error}")


@pytest.fixture(scope="session")
def broker(runtime, tmp_path_factory):
    node = LocalBroker(tmp_path_factory.mktemp("kafka"), runtime=runtime)
    node.start()
    yield node
    node.kill()


@pytest.fixture
def connection(broker):
    """A prefix of its own on the shared broker, which an earlier test may have left stopped."""
    broker.start()
    return Connection(broker.address, prefix=f"test-{secrets.token_hex(4)}")


@pytest.fixture(scope="session")
def kafka_tool(runtime):
    """Runs one of Kafka's Java tools, such as `org.apache.kafka.tools.ConsoleProducer`."""

    def run(main_class, *arguments, input=""):
        command = runtime.command(main_class, *arguments)
        done = subprocess.run(command, input=input, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
