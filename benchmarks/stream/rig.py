"""What the stream benchmarks share: a broker, a course, its traffic, and processes to measure."""

import asyncio
import os
import sys
import tempfile
import time
import urllib.request
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import psutil
from aiokafka import AIOKafkaProducer
from prometheus_client.parser import text_string_to_metric_families

from mastery.batch import simulate, train
from mastery.models import Model
from mastery.schemas.placement import placement
from mastery.streams import Connection
from mastery.streams.local import LocalBroker
from mastery.streams.local.ports import free_port
from mastery.streams.local.processes import TetheredProcess

PARTITIONS = 12
START = datetime(2025, 9, 1, tzinfo=UTC)

Record = tuple[int, bytes, bytes]


@contextmanager
def local_kafka() -> Iterator[tuple[LocalBroker, Path]]:
    """Run a broker, and give a scratch folder beside it."""
    with tempfile.TemporaryDirectory() as folder:
        broker = LocalBroker(Path(folder, "kafka"))
        broker.start()
        try:
            yield broker, Path(folder)
        finally:
            broker.kill()


def course_model(seed: int = 0) -> Model:
    """Train as a user would, forecast included. Every attempt counts, as it does in the peers."""
    course = simulate(students=600, tags=False, seed=seed)
    return train(course.log, q_matrix=course.q_matrix, rule="every", variant="forgetting")


def submissions(
    model: Model, count: int, students: int, first: int = 0, prefix: str = "student"
) -> list[dict[str, Any]]:
    """Return submissions in time order, by students and to questions drawn at random."""
    draw, questions = np.random.default_rng(first), list(model.q_matrix)
    columns = (
        draw.integers(students, size=count).tolist(),
        draw.integers(len(questions), size=count).tolist(),
        (draw.random(count) < 0.7).tolist(),
    )
    return [
        {
            "event_id": f"{number:016x}",
            "student": f"{prefix}-{student}",
            "question": questions[question],
            "timestamp": START + timedelta(seconds=number),
            "correct": correct,
        }
        for number, (student, question, correct) in enumerate(zip(*columns, strict=True), first)
    ]


_partitions: dict[str, int] = {}


def as_records(events: Iterable[dict[str, Any]]) -> Iterator[Record]:
    """One submission to a record, keyed by its student."""
    for event in events:
        student = event["student"]
        if student not in _partitions:
            _partitions[student] = placement(student) % PARTITIONS
        yield _partitions[student], student.encode(), msgspec.json.encode(event)


async def produce(producer: Any, topic: str, records: Iterable[Record]) -> list[Any]:
    """Send records in batches, and return their acknowledgements to wait for."""
    batches: dict[int, Any] = defaultdict(producer.create_batch)
    sent = []
    for partition, key, value in records:
        if batches[partition].append(timestamp=None, key=key, value=value) is None:
            sent.append(
                await producer.send_batch(batches.pop(partition), topic, partition=partition)
            )
            batches[partition].append(timestamp=None, key=key, value=value)
    return sent + [await producer.send_batch(b, topic, partition=p) for p, b in batches.items()]


def preload(connection: Connection, records: Iterable[Record]) -> None:
    """Put records on the submissions topic."""

    async def load() -> None:
        async with AIOKafkaProducer(
            **connection.client_settings(), max_batch_size=65_536
        ) as producer:
            await asyncio.gather(*await produce(producer, connection.topics.submissions, records))

    asyncio.run(load())


def wait_for(condition: Callable[[], object], patience: float = 900) -> float:
    """Return how many seconds it took for the condition to hold."""
    started = time.monotonic()
    while not condition():
        if time.monotonic() - started > patience:
            raise TimeoutError(f"waited {patience} s")
        time.sleep(0.1)
    return time.monotonic() - started


class Measured(TetheredProcess):
    """A process whose processor time and memory can be read."""

    def __init__(self, command: Iterable[object], log: Path) -> None:
        super().__init__(list(map(str, command)), log, os.environ)
        self._usage = psutil.Process(self.pid)
        self.peak_megabytes = 0.0

    def cpu_seconds(self) -> float:
        """Return the user and system time of all its threads, and note its memory."""
        if not self.running:
            raise RuntimeError(f"the process stopped:\n{self.output()[-3000:]}")
        self.peak_megabytes = max(self.peak_megabytes, self.megabytes())
        return float(sum(self._usage.cpu_times()[:2]))

    def megabytes(self) -> float:
        """Return its resident memory."""
        return float(self._usage.memory_info().rss / 1e6)


class Worker(Measured):
    """`mastery worker`, with default settings."""

    def __init__(self, connection: Connection, folder: Path) -> None:
        self.port = free_port()
        kafka = ["--broker", connection.broker, "--prefix", connection.prefix]
        command = [sys.executable, "-m", "mastery.cli", "worker", *kafka, "--port", self.port]
        super().__init__(command, folder / f"worker-{self.port}.log")

    def metrics(self) -> Counter[str]:
        """Return each sample by its name and label values, or none while it does not answer."""
        self.cpu_seconds()
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}/metrics") as response:
                families = text_string_to_metric_families(response.read().decode())
        except OSError:
            return Counter()
        samples = [sample for family in families for sample in family.samples]
        return Counter({":".join([s.name, *s.labels.values()]): s.value for s in samples})

    def serves(self, partitions: int = PARTITIONS) -> bool:
        """Whether it serves exactly this many partitions."""
        return self.metrics()["mastery_partitions:serving"] == partitions

    def applied(self) -> int:
        """Return how many submissions it has committed."""
        return int(self.metrics()["mastery_submissions_total:applied"])
