"""Where the demo's submissions are tracked if Kafka can run: by a real worker."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection, HTTPException
from operator import attrgetter

import pandas as pd

from mastery.batch.retraining import Review
from mastery.cli.broker import runtime_with_progress
from mastery.cli.demo.stage import Stage
from mastery.cli.output import say
from mastery.cli.retrain_run import Job
from mastery.models import Model
from mastery.schemas import Deleted, MasteryError
from mastery.schemas.mastery_event import STATE_FIELDS, Update
from mastery.streams import Connection, Consumer, Producer, model_topic
from mastery.streams.local import LocalBroker
from mastery.streams.local.ports import LOOPBACK, free_port
from mastery.streams.local.processes import TetheredProcess, tethered_folder
from mastery.streams.topics import ensure_topics

_PARTITIONS = 4
# A first run compiles the tracker, perhaps on a slow and busy machine.
_PATIENCE_SECONDS = 180
_SEND_SECONDS = 30

_key = attrgetter("course", "student", "skill")
_state = attrgetter(*STATE_FIELDS)


class KafkaStage(Stage):
    """A broker and a worker. The tracker in this process now only says what must come out."""

    def __init__(self, broker: LocalBroker, running: ExitStack) -> None:
        super().__init__()
        self.connection = Connection(broker.address)
        self._broker = broker
        self._port = free_port()
        self._expected: dict[object, object] = {}
        self._received: dict[object, object] = {}
        self._last_activity = time.monotonic()
        ensure_topics(self.connection, partitions=_PARTITIONS)
        self._worker = self._start_worker()
        running.callback(self._worker.kill)
        self._producer = running.enter_context(Producer(self.connection, timeout=_SEND_SECONDS))
        self._batches = running.enter_context(Consumer(self.connection)).batches()

    @property
    def worker_url(self) -> str:
        return f"http://{LOOPBACK}:{self._port}"

    def wait_for_worker(self) -> None:
        self._last_activity = time.monotonic()
        while not self._is_ready():
            self._check("the worker did not become ready")
            time.sleep(0.1)

    def publish(self, model: Model) -> None:
        model_topic.publish(self.connection, model)
        super().publish(model)

    def send(self, rows: pd.DataFrame) -> None:
        self._producer.send_log(rows)
        super().send(rows)

    def take(self) -> list[Update]:
        self._check_running()
        updates = next(self._batches)
        if updates:
            self._last_activity = time.monotonic()
            _keep_last(self._received, updates)
        return updates

    def settled(self) -> bool:
        self._producer.flush()
        if self._received == self._expected:
            return True
        self._check("the worker's mastery events do not match those of `mastery track`")
        return False

    def _review(self, course: str) -> Review:
        """The job itself, which reads the histories from Kafka and publishes there."""
        reviews: list[Review] = []
        job = Job(self.connection, course, progress=lambda _: None)
        job.run(lambda result, _: reviews.append(result))
        return reviews[0]

    def _tracked(self, updates: list[Update]) -> None:
        self._last_activity = time.monotonic()
        _keep_last(self._expected, updates)

    def _start_worker(self) -> TetheredProcess:
        command = [sys.executable, "-P", "-m", "mastery.cli", "worker"]
        command += ["--broker", self.connection.broker, "--port", str(self._port)]
        # The user's settings are for their own deployment, not for this one.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("MASTERY_")}
        return TetheredProcess(command, self._broker.data_dir / "worker.log", environment)

    def _is_ready(self) -> bool:
        web = HTTPConnection(LOOPBACK, self._port, timeout=5)
        try:
            web.request("GET", "/readyz")
            return web.getresponse().status == 200
        except (OSError, HTTPException):
            return False
        finally:
            web.close()

    def _check(self, problem: str) -> None:
        self._check_running()
        if time.monotonic() - self._last_activity > _PATIENCE_SECONDS:
            raise MasteryError(f"after {_PATIENCE_SECONDS} s, {problem}")

    def _check_running(self) -> None:
        if not self._broker.running:
            raise MasteryError("Kafka has stopped")
        if not self._worker.running:
            last_words = self._worker.output().strip().rpartition("\n")[2]
            raise MasteryError(f"the worker has stopped: {last_words}")


@contextmanager
def open_stage() -> Iterator[Stage]:
    """Start Kafka in a temporary folder if that can be done, and leave nothing behind."""
    with ExitStack() as running:
        folder = running.enter_context(tethered_folder("mastery-demo-"))
        try:
            broker = LocalBroker(folder, runtime=runtime_with_progress())
            broker.start()
        except MasteryError as error:
            say(f"Kafka cannot run here: {error}")
            stage = Stage()
        else:
            running.callback(broker.kill)
            stage = KafkaStage(broker, running)
        yield stage


def _keep_last(states: dict[object, object], updates: Iterable[Update]) -> None:
    for update in updates:
        if isinstance(update, Deleted):
            states.pop(_key(update), None)
        else:
            states[_key(update)] = _state(update)
