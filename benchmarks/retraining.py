"""How long `mastery retrain` takes on a deployment's stored histories, and in how much memory.

Run: python benchmarks/retraining.py [SUBMISSIONS] [--learned]
One course has four school years, and drifts after the first. Its live model was trained on that
year, so the job fits both candidates, counts the flips and analyses drift. With --learned the
submissions have no tags, and the Q-matrix is learned again too. The broker's memory is not counted.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from kafka.errors import CoordinatorNotAvailableError

from mastery.streams import Connection
from mastery.streams.local import LocalBroker
from mastery.streams.local.ports import free_port
from mastery.streams.local.processes import TetheredProcess
from mastery.streams.topics import ensure_topics

MASTERY = [sys.executable, "-m", "mastery.cli"]
SUBMISSIONS_A_STUDENT = 141
YEARS = 4
LIVE_MODEL_ROWS = 250_000


def send_course(broker: str, submissions: int, learned: bool) -> None:
    """Send the course, and publish its first year's model."""
    from mastery.batch import simulate, train
    from mastery.streams import Producer, model_topic

    students = -(-submissions // SUBMISSIONS_A_STUDENT)
    drift = ["loops", "lists", "functions"]
    log = simulate(students=students, years=YEARS, drift=drift, tags=not learned).log
    first_year = log.iloc[: len(log) // YEARS]
    stride = 1 + len(first_year) // LIVE_MODEL_ROWS
    sample = first_year["student"].unique()[::stride]
    model = train(first_year[first_year["student"].isin(sample)])
    with Producer(Connection(broker)) as producer:
        for start in range(0, len(log), 500_000):
            producer.send_log(log.iloc[start : start + 500_000])
    model_topic.publish(broker, model)
    print(f"{len(log):,} submissions by {students:,} students", flush=True)


def store(connection: Connection, partitions: int, folder: Path) -> None:
    """Run a worker until it has committed every submission."""
    options = ["--broker", connection.broker, "--port", str(free_port())]
    worker = TetheredProcess([*MASTERY, "worker", *options], folder / "worker.log")
    settings, group = connection.client_settings(), f"{connection.prefix}.workers"
    with KafkaAdminClient(**settings) as admin, KafkaConsumer(**settings) as consumer:
        topic = connection.topics.submissions
        ends = consumer.end_offsets([TopicPartition(topic, n) for n in range(partitions)])
        done = 0
        while done < sum(ends.values()):
            time.sleep(2)
            if not worker.running:
                sys.exit(worker.output())
            with suppress(CoordinatorNotAvailableError):
                done = sum(at.offset for at in admin.list_group_offsets(group)[group].values())
    worker.stop()


def time_retraining(connection: Connection) -> None:
    started = time.monotonic()
    command = [*MASTERY, "retrain", "--json", "--broker", connection.broker]
    job = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    for line in job.stdout:
        if line.startswith("{"):
            [review] = json.loads(line)["courses"]
            line = f"{review['decision']}: {review['reason']}"
        print(f"{time.monotonic() - started:6.1f} s  {line.rstrip()}", flush=True)
    _, status, usage = os.wait4(job.pid, 0)
    if status:
        sys.exit("retrain failed")
    seconds, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    print(f"{seconds:.0f} s, {cpu:.0f} CPU-seconds, {usage.ru_maxrss * 1024 / 1e9:.2f} GB at most")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("submissions", type=int, nargs="?", default=10_000_000)
    parser.add_argument("--learned", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        broker = LocalBroker(Path(folder))
        broker.start()
        try:
            connection = Connection(broker.address)
            partitions = ensure_topics(connection).partitions
            # In a process of its own, since a child's peak memory starts from its parent's.
            sender = multiprocessing.get_context("spawn").Process(
                target=send_course, args=(broker.address, options.submissions, options.learned)
            )
            sender.start()
            sender.join()
            if sender.exitcode:
                sys.exit("sending failed")
            store(connection, partitions, Path(folder))
            time_retraining(connection)
        finally:
            broker.kill()


if __name__ == "__main__":
    main()
