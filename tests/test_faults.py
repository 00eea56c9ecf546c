"""The promises, through faults on real Kafka. `make faults` runs the long form."""

import os
import random
import signal
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

import pytest

from mastery.streams import Connection
from mastery.streams.local import LocalBroker, LocalCluster
from mastery.streams.model_topic import publish
from mastery.streams.topic_shapes import RECORD_BYTES
from mastery.streams.topics import ensure_topics
from support.audit import Audit
from support.flow import Flow
from support.traffic import random_model
from support.waiting import wait_for
from support.workers import configure, drained

LONG = os.environ.get("FAULTS") == "long"
SEED = int(os.environ.get("FAULTS_SEED", "1"))
PARTITIONS = 4
PATIENCE = 240


@dataclass
class Run:
    """A deployment under traffic. Each fault starts and ends with one worker."""

    brokers: list
    connection: Connection
    start_worker: object
    tmp_path: object
    draw: random.Random
    burst: int

    def __post_init__(self):
        ensure_topics(self.connection, partitions=PARTITIONS)
        self.audit = Audit(self.connection, PARTITIONS)
        self.flow = Flow(self.connection, self.audit, self.draw, students=self.burst * 2)
        self.worker = self.new_worker()

    def new_worker(self, **settings):
        return self.start_worker(self.connection, **settings)

    def traffic(self, bursts=1):
        self.flow.start(self.burst * bursts)

    def new_model(self, course=None):
        model = random_model(self.draw, course=course or self.draw.choice(["default", "maths"]))
        self.audit.published(model)
        return publish(self.connection, model)

    def check(self):
        self.flow.flush()
        drained(self.worker, timeout=PATIENCE)
        self.audit.check()

    def wait_until_serving(self, worker, partitions):
        def serving():
            return (
                worker.is_ready() and worker.metrics()["mastery_partitions:serving"] == partitions
            )

        wait_for(serving, f"a worker to serve {partitions} partitions", PATIENCE)

    def kill(self):
        self.traffic()
        self.worker.process.kill()
        self.worker = self.new_worker()
        self.traffic()

    def terminate_with_a_backlog(self):
        self.worker.process.stop()
        self.traffic(2)
        self.flow.flush()
        self.worker = self.new_worker()
        wait_for(lambda: self.worker.metrics()["mastery_updates_total"], "a first commit", PATIENCE)
        self.worker.process.stop()
        assert self.worker.process.wait() == 0
        self.worker = self.new_worker()

    def join_and_leave(self):
        other = self.new_worker()
        wait_for(lambda: other.get("/healthz")[0], "a second worker to start", PATIENCE)
        self.traffic()
        self.wait_until_serving(other, PARTITIONS // 2)
        self.traffic()
        leaving, self.worker = self.draw.sample([self.worker, other], 2)
        leaving.process.stop()

    def freeze(self):
        frozen, self.worker = self.worker, self.new_worker()
        self.wait_until_serving(self.worker, PARTITIONS // 2)
        self.traffic()
        os.kill(frozen.process.pid, signal.SIGSTOP)
        self.wait_until_serving(self.worker, PARTITIONS)
        self.traffic()
        self.check()
        os.kill(frozen.process.pid, signal.SIGCONT)
        self.wait_until_serving(frozen, PARTITIONS // 2)
        self.worker.process.stop()
        self.worker = frozen

    def restart_a_broker(self):
        self.traffic()
        broker = self.draw.choice(self.brokers)
        self.draw.choice([broker.stop, broker.kill])()
        self.traffic()
        if len(self.brokers) > 1:
            # The others carry on without it.
            self.check()
        broker.start()

    def refuse_the_output(self):
        restarts = "mastery_partition_restarts_total"
        before = self.worker.metrics()[restarts]
        topic = self.draw.choice([self.connection.topics.updates, self.connection.topics.history])
        configure(self.connection, [topic], {"max.message.bytes": 300})

        def refused():
            self.flow.start(self.burst // 10)
            return self.worker.metrics()[restarts] > before

        self.traffic()
        wait_for(refused, "a transaction to fail", PATIENCE)
        configure(self.connection, [topic], {"max.message.bytes": RECORD_BYTES})

    def kill_in_a_model_change(self):
        updates = self.worker.metrics()["mastery_updates_total"]
        self.new_model("default")
        wait_for(lambda: self.worker.metrics()["mastery_updates_total"] > updates, "a first step")
        self.kill()

    def move_to_an_empty_disk(self):
        home = self.tmp_path / f"home-{self.flow.submissions}"
        home.mkdir()
        empty = {name: str(home) for name in ("HOME", "TMPDIR", "XDG_CACHE_HOME")}
        leaving, self.worker = self.worker, self.new_worker(environment=os.environ | empty)
        self.traffic()
        leaving.process.stop()
        self.traffic()

    def go_through(self, faults):
        started = time.monotonic()
        with closing(self.flow):
            self.new_model("default")
            self.traffic(20)
            self.check()
            for fault in faults:
                print(f"{time.monotonic() - started:5.0f} s  {fault.__name__}", flush=True)
                if self.draw.random() < 0.3:
                    self.flow.erase_or_restore_someone()
                if self.draw.random() < 0.3:
                    self.new_model()
                fault(self)
                self.traffic()
                self.check()
        print(dict(Counter(fault.__name__ for fault in faults)))
        print(f"{len(faults)} faults, {self.audit.events:,} updates, inputs:")
        print(dict(self.audit.expected_counts))


FAULTS = [
    Run.kill,
    Run.terminate_with_a_backlog,
    Run.join_and_leave,
    Run.freeze,
    Run.restart_a_broker,
    Run.refuse_the_output,
    Run.kill_in_a_model_change,
    Run.move_to_an_empty_disk,
]


@pytest.mark.timeout(7200 if LONG else 600)
def test_the_promises_hold_after_each_fault(runtime, start_worker, tmp_path):
    draw = random.Random(SEED)
    faults = FAULTS * (12 if LONG else 1)
    draw.shuffle(faults)
    with LocalBroker(tmp_path / "kafka", runtime=runtime) as broker:
        connection, burst = Connection(broker.address), 3500 if LONG else 2000
        Run([broker], connection, start_worker, tmp_path, draw, burst).go_through(faults)


@pytest.mark.skipif(not LONG, reason="part of the long form: run `make faults`")
@pytest.mark.timeout(1800)
def test_the_promises_hold_on_a_cluster_that_loses_a_broker(runtime, start_worker, tmp_path):
    with LocalCluster(tmp_path / "kafka", runtime=runtime) as cluster:
        connection, draw = Connection(cluster.address), random.Random(SEED)
        run = Run(cluster.brokers, connection, start_worker, tmp_path, draw, 2000)
        run.go_through([Run.restart_a_broker, Run.kill] * 3)
