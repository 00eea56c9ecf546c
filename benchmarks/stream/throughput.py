"""Drains one backlog with this worker and with its peers, and checks that their results agree.

Each is timed from when a third of the events are out until all are, or until the time is up, so
that neither start-up nor Java's compiling is counted. Each gets a copy of the same records.
"""

import argparse
import time
from dataclasses import replace
from itertools import count
from math import isclose
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import contenders
import msgspec
import rig
from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition

from mastery.models import Tracker
from mastery.schemas import MasteryEvent
from mastery.streams import Connection
from mastery.streams.model_topic import publish
from mastery.streams.range_reader import RangeReader, with_reader
from mastery.streams.topics import ensure_topics

_WARM_SHARE = 1 / 3
_WARM_SECONDS = 12
_EXACT_FIELDS = [f for f in MasteryEvent.__struct_fields__ if f not in ("ema", "bkt", "expected")]
_prefixes = (f"run{number}" for number in count())


class Result(NamedTuple):
    per_cpu_second: float
    per_second: float
    megabytes: float


def drain(process: rig.Measured, connection: Connection, events: int, seconds: float) -> Result:
    """Follow the output topic's end offsets, and return the rates in events."""
    with KafkaConsumer(**connection.client_settings()) as consumer:
        places = [TopicPartition(connection.topics.updates, p) for p in range(rig.PARTITIONS)]

        def sample() -> tuple[int, float, float]:
            time.sleep(0.05)
            out = sum(consumer.end_offsets(places).values())
            return out, process.cpu_seconds(), time.monotonic()

        rig.wait_for(lambda: sample()[0], patience=60)
        first = sample()
        began = first[2]
        while first[0] < events * _WARM_SHARE and first[2] - began < _WARM_SECONDS:
            first = sample()
        while (last := sample())[0] < events and last[2] - first[2] < seconds:
            pass
    out, cpu, wall = (end - start for start, end in zip(first, last, strict=True))
    return Result(out / cpu, out / wall, process.peak_megabytes)


def check(connection: Connection, expected: dict[tuple[str, str], MasteryEvent]) -> None:
    """Compare the committed events of two partitions with the tracker's, field by field."""
    decode = msgspec.json.Decoder(MasteryEvent).decode

    async def read(reader: RangeReader) -> list[Any]:
        found = []
        for partition in range(rig.PARTITIONS):
            async with reader.read(connection.topics.updates, partition) as batches:
                found.append([decode(r.value) async for records in batches for r in records])
            if sum(map(bool, found)) == 2:
                break
        return [event for events in found for event in events]

    events = with_reader(connection, read)
    assert len(events) > 1000, "too few events to compare"
    for event in events:
        right = expected[event.event_id, event.skill]
        same = all(getattr(event, field) == getattr(right, field) for field in _EXACT_FIELDS)
        near = all(
            isclose(getattr(event, f), getattr(right, f), abs_tol=1e-6) for f in ("ema", "bkt")
        )
        assert same, f"{event} is not {right}"
        assert near, f"{event} is not {right}"


def compare(options: argparse.Namespace, broker: Connection, folder: Path, students: int) -> None:
    """Run each contender in turn, several times over, and print a table."""
    model, model_file = rig.course_model(), folder / "model.json"
    model.save(model_file)
    submissions = rig.submissions(model, options.submissions, students)
    records = list(rig.as_records(submissions))
    expected: Any = {(e.event_id, e.skill): e for e in Tracker(model).apply(submissions).updates}
    results: dict[str, list[Result]] = {contenders.NAMES[name]: [] for name in options.only}
    for _ in range(options.runs):
        for name, runs in results.items():
            connection = replace(broker, prefix=next(_prefixes))
            ensure_topics(connection)
            publish(connection, model)
            rig.preload(connection, records)
            process = contenders.start(name, connection, folder, model_file)
            try:
                runs.append(drain(process, connection, len(expected), options.seconds))
            finally:
                process.stop()
            check(connection, expected)
            with KafkaAdminClient(**connection.client_settings()) as admin:
                admin.delete_topics(
                    [t for t in admin.list_topics() if connection.prefix + "." in t]
                )
    report(results, students, len(submissions) / len(expected))


def report(results: dict[str, list[Result]], students: int, submissions_an_event: float) -> None:
    """Print medians over the runs, in submissions."""
    print(f"\n{students:,} students\n")
    print(
        "| | per CPU-second | range | per second | peak MB | ours is |\n|---|--:|--:|--:|--:|--:|"
    )
    ours = median(run.per_cpu_second for run in results[contenders.OURS])
    for name, runs in results.items():
        rates = sorted(run.per_cpu_second * submissions_an_event for run in runs)
        per_second = median(run.per_second for run in runs) * submissions_an_event
        ratio = ours * submissions_an_event / median(rates)
        print(
            f"| {name} | {median(rates):,.0f} | {rates[0]:,.0f} to {rates[-1]:,.0f} "
            f"| {per_second:,.0f} | {max(run.megabytes for run in runs):,.0f} | {ratio:.2f}x |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, nargs="+", default=[1000, 200_000])
    parser.add_argument("--submissions", type=int, default=1_200_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=6, help="the longest timing of one run")
    parser.add_argument("--only", nargs="+", choices=contenders.NAMES, default=contenders.NAMES)
    options = parser.parse_args()
    options.only = dict.fromkeys(["ours", *options.only])
    with rig.local_kafka() as (broker, folder):
        for students in options.students:
            compare(options, Connection(broker.address), folder, students)


if __name__ == "__main__":
    main()
