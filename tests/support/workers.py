"""Workers as processes, and ways to know when they have dealt with all that was sent."""

import urllib.error
import urllib.request
from collections import Counter
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, errors
from kafka.admin import ConfigResource
from prometheus_client.parser import text_string_to_metric_families

from mastery.streams import Consumer, Producer
from mastery.streams.local.ports import free_port
from mastery.streams.local.processes import TetheredProcess
from mastery.streams.model_topic import current_models
from mastery.streams.topic_shapes import RECORD_BYTES
from support.commands import MASTERY
from support.waiting import wait_for

COORDINATOR_NOT_BACK = (
    errors.CoordinatorLoadInProgressError,
    errors.CoordinatorNotAvailableError,
    errors.NotCoordinatorError,
)


class RunningWorker:
    def __init__(self, connection, folder, *options, environment=None):
        self.connection, self.port = connection, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        command = [MASTERY, "worker", *kafka_options(connection), "--port", self.port, *options]
        log = folder / f"worker-{self.port}.log"
        self.process = TetheredProcess(list(map(str, command)), log, environment)

    def get(self, path):
        """Return the status and the body, or nothing if the worker is not listening."""
        try:
            with urllib.request.urlopen(self.url + path, timeout=20) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def is_ready(self):
        assert self.process.running, self.process.output()
        return self.get("/readyz")[0] == 200

    def ready(self):
        wait_for(self.is_ready, "the worker to be ready")
        return self

    def metrics(self):
        """Return each sample by its name, followed by its label values if it has any."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = [sample for family in families for sample in family.samples]
        return Counter({":".join([s.name, *s.labels.values()]): s.value for s in samples})

    def failure(self):
        """Wait for the worker to stop by itself, and return its last line."""
        wait_for(lambda: not self.process.running, "the worker to stop")
        assert self.process.wait() == 1
        assert "Traceback" not in self.process.output()
        return self.process.output().splitlines()[-1]


def kafka_options(connection):
    return ["--broker", connection.broker, "--prefix", connection.prefix]


@pytest.fixture
def start_worker(tmp_path):
    """Starts workers, and kills them after the test."""
    started = []

    def start(connection, *options, **settings):
        started.append(RunningWorker(connection, tmp_path, *options, **settings))
        return started[-1]

    yield start
    for worker in started:
        worker.process.kill()
        print(worker.process.output()[-2000:])


def drained(*workers, timeout=90):
    """Wait until every input is committed and every student is on the current model."""
    connection = workers[0].connection
    topic, settings = connection.topics.submissions, connection.client_settings()
    versions = {name: now.published.version for name, now in current_models(connection).items()}

    def settled(worker):
        if not worker.is_ready():
            return False
        metrics = worker.metrics()
        current = all(metrics[f"mastery_model_version:{c}"] == v for c, v in versions.items())
        return current and not metrics["mastery_recomputing_partitions"]

    with KafkaAdminClient(**settings) as admin, KafkaConsumer(**settings) as consumer:
        places = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]

        def caught_up():
            if not all(worker.is_ready() for worker in workers):
                return False
            group = f"{connection.prefix}.workers"
            try:
                committed = admin.list_group_offsets(group)[group]
            except COORDINATOR_NOT_BACK:
                return False
            # The ends second, so that they include whatever those commits forwarded.
            ends = consumer.end_offsets(places)
            done = all(p in committed and committed[p].offset >= e for p, e in ends.items() if e)
            return all(map(settled, workers)) and done

        wait_for(caught_up, "the workers to catch up", timeout)
    wait_for(lambda: transactions_ended(connection), "the last markers")


def transactions_ended(connection):
    """A commit is answered before its markers are written, and readers wait for the markers."""
    settings, topics = connection.client_settings(), connection.topics
    with (
        KafkaConsumer(**settings) as anything,
        KafkaConsumer(**settings, isolation_level="read_committed") as committed,
    ):
        partitions = anything.partitions_for_topic(topics.updates)
        names = (topics.updates, topics.rejected, topics.history)
        places = [TopicPartition(name, number) for name in names for number in partitions]
        return anything.end_offsets(places) == committed.end_offsets(places)


def published(connection):
    """Return every committed update."""
    with Consumer(connection, from_start=True, until_idle=0) as consumer:
        return list(consumer)


def send(connection, events):
    with Producer(connection) as producer:
        for event in events:
            producer.send(event)


def send_bytes(connection, topic, records, partition=0):
    """Send keys and values with a stock producer."""
    settings = connection.client_settings() | {"max_request_size": RECORD_BYTES}
    with closing(KafkaProducer(**settings)) as producer:
        for key, value in records:
            producer.send(topic, value, key, partition=partition).get()


def configure(connection, topics, settings):
    """Change topics' settings behind the workers' backs."""
    values = {name: str(value) for name, value in settings.items()}
    with KafkaAdminClient(**connection.client_settings()) as admin:
        admin.alter_configs([ConfigResource("TOPIC", topic, dict(values)) for topic in topics])
