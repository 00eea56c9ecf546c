"""From a submission's send to its committed mastery event, at a steady rate.

`--idle 600` measures again after ten idle minutes. `--retries 1200` then sends the same events
over and over for twenty minutes, and prints the worker's memory each minute.
"""

import argparse
import asyncio
import gc
import time
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np
import rig
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from mastery.streams import Connection
from mastery.streams.model_topic import publish

_TICK_SECONDS = 0.01


class _Sent(msgspec.Struct):
    event_id: str | None = None
    timestamp: datetime | None = None


async def send_steadily(connection: Connection, events: list[dict[str, Any]], rate: int) -> None:
    """Send events at a rate. Each is timed when it was due, so a slow sender hides no delay."""
    async with AIOKafkaProducer(**connection.client_settings(), acks="all") as producer:
        await producer.partitions_for(connection.topics.submissions)
        started, done, sent = time.time(), 0, []
        while done < len(events):
            await asyncio.sleep(_TICK_SECONDS)
            due = events[done : int((time.time() - started) * rate)]
            for number, event in enumerate(due, done):
                event["timestamp"] = datetime.fromtimestamp(started + number / rate, UTC)
            sent += await rig.produce(producer, connection.topics.submissions, rig.as_records(due))
            done += len(due)
        await asyncio.gather(*sent)


async def latencies(connection: Connection, events: list[dict[str, Any]], rate: int) -> list[float]:
    """Send events, and return the seconds until each one's first update could be read."""
    decode, seen = msgspec.json.Decoder(_Sent).decode, {}
    awaited = {event["event_id"] for event in events}
    settings = connection.client_settings() | {"isolation_level": "read_committed"}
    async with AIOKafkaConsumer(connection.topics.updates, **settings) as consumer:
        await consumer.seek_to_end()
        sending = asyncio.create_task(send_steadily(connection, events, rate))
        async with asyncio.timeout(len(events) / rate + 120):
            while len(seen) < len(events):
                fetched = await consumer.getmany(timeout_ms=100)
                now = time.time()
                for records in fetched.values():
                    for update in (decode(record.value) for record in records if record.value):
                        if update.event_id in awaited and update.timestamp:
                            seen.setdefault(update.event_id, now - update.timestamp.timestamp())
        await sending
    return list(seen.values())


def summary(seconds: list[float]) -> str:
    """Describe latencies."""
    half, most, worst = np.percentile(seconds, [50, 99, 100]) * 1000
    return f"median {half:.0f} ms, 99th percentile {most:.0f} ms, worst {worst:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=5000)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--idle", type=int, default=0, help="seconds")
    parser.add_argument("--retries", type=int, default=0, help="seconds")
    options = parser.parse_args()
    # A collection in this process would pass for a delay in the worker.
    gc.disable()
    model, count = rig.course_model(), options.rate * options.seconds
    with rig.local_kafka() as (broker, folder):
        connection = Connection(broker.address)
        publish(connection, model)
        worker = rig.Worker(connection, folder)
        rig.wait_for(worker.serves)

        def measure(label: str, first: int, size: int = count) -> list[dict[str, Any]]:
            events, cpu = rig.submissions(model, size, 20_000, first), worker.cpu_seconds()
            seconds = asyncio.run(latencies(connection, events, options.rate))
            load = (worker.cpu_seconds() - cpu) / (size / options.rate)
            print(f"{label}: {summary(seconds)}; the worker used {load:.0%} of a core", flush=True)
            return events

        measure("a new broker's first seconds", 0, options.rate * 5)
        events = measure(f"{options.rate:,} a second", count)
        if options.idle:
            time.sleep(options.idle)
            measure(f"after {options.idle} idle seconds", 2 * count)
        records, started = list(rig.as_records(events)), time.monotonic()
        for minute in range(1, options.retries // 60 + 1):
            while time.monotonic() - started < 60 * minute:
                rig.preload(connection, records)
                time.sleep(options.seconds)
            repeats = worker.metrics()["mastery_submissions_total:duplicate"]
            print(
                f"minute {minute}: {repeats:,.0f} retries, {worker.megabytes():.0f} MB", flush=True
            )
        worker.stop()


if __name__ == "__main__":
    main()
