"""How long a student's mastery takes to get over HTTP, beside a stream of submissions.

    python benchmarks/api.py [--rate 5000] [--seconds 20]

Requests leave at random times, whether or not earlier ones have been answered, and each is timed
from when it was due. The broker, the worker, the sender and the reader share this machine.
"""

import argparse
import asyncio
import gc
import multiprocessing
import time

import aiohttp
import numpy as np
import psutil
from aiokafka import AIOKafkaProducer
from stream import rig

from mastery.models import Model
from mastery.streams import Connection
from mastery.streams.model_topic import publish
from mastery.streams.topics import ensure_topics

STUDENTS = 5000
EARLIER_SUBMISSIONS = 150_000
REQUESTS_A_SECOND = 100
SENDS_A_SECOND = 50
# As often as the page asks for a class of this size.
CLASS_PAUSE_SECONDS = 5


def stream(connection: Connection, records: list[rig.Record], rate: int) -> None:
    """Send one submission to a record at a steady rate."""

    async def send() -> None:
        async with AIOKafkaProducer(
            **connection.client_settings(), max_batch_size=65_536
        ) as producer:
            started, step = time.monotonic(), max(rate // SENDS_A_SECOND, 1)
            for start in range(0, len(records), step):
                await asyncio.sleep(started + start / rate - time.monotonic())
                part = records[start : start + step]
                await rig.produce(producer, connection.topics.submissions, part)

    gc.freeze()
    asyncio.run(send())


async def read(port: int, path: str, seconds: float, watched: bool) -> dict[str, list[float]]:
    """Return the milliseconds of each request, by its path."""
    taken: dict[str, list[float]] = {}
    draw = np.random.default_rng(0)
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", raise_for_status=True) as session:

        async def get(path: str, due: float, **query: str) -> None:
            async with session.get(f"/v1/{path}", params=query, auto_decompress=False) as response:
                await response.read()
            taken.setdefault(path, []).append(1000 * (time.monotonic() - due))

        async def watch() -> None:
            while True:
                await get("courses", time.monotonic())
                await get("class", time.monotonic())
                await asyncio.sleep(CLASS_PAUSE_SECONDS)

        async with asyncio.TaskGroup() as requests:
            page = requests.create_task(watch()) if watched else None
            due = started = time.monotonic()
            while (due := due + draw.exponential(1 / REQUESTS_A_SECOND)) < started + seconds:
                await asyncio.sleep(due - time.monotonic())
                requests.create_task(get(path, due, student=f"student-{draw.integers(STUDENTS)}"))
            if page:
                page.cancel()
    return taken


def measure(
    connection: Connection, worker: rig.Worker, model: Model, rate: int, seconds: int, watched: bool
) -> None:
    """Run the stream and the requests together, and print one line for each kind of request."""
    before = worker.applied()
    events = rig.submissions(model, rate * (seconds + 3), STUDENTS, first=before)
    records = list(rig.as_records(events))
    sender = multiprocessing.get_context("fork").Process(
        target=stream, args=(connection, records, rate)
    )
    gc.freeze()
    sender.start()
    rig.wait_for(lambda: worker.applied() >= before + rate)
    first, cpu, started = worker.applied(), worker.cpu_seconds(), time.monotonic()
    psutil.cpu_percent()
    taken = asyncio.run(read(worker.port, "mastery", seconds, watched))
    elapsed = time.monotonic() - started
    print(
        f"{(worker.applied() - first) / elapsed:,.0f} submissions a second, "
        f"{(worker.cpu_seconds() - cpu) / elapsed:.0%} of a core "
        f"(the machine was {psutil.cpu_percent():.0f}% busy)"
        + f", with a page open on all {STUDENTS:,} students"
        * watched
    )
    for path, times in taken.items():
        median, p99, most = np.percentile(times, [50, 99, 100])
        figures = f"median {median:.1f} ms, 99th percentile {p99:.1f} ms, most {most:.1f} ms"
        print(f"  /v1/{path}: {len(times):,} requests, {figures}", flush=True)
    sender.join()
    rig.wait_for(lambda: worker.applied() == before + len(records))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=5000)
    parser.add_argument("--seconds", type=int, default=20)
    options = parser.parse_args()
    model = rig.course_model()
    with rig.local_kafka() as (broker, folder):
        connection = Connection(broker.address)
        ensure_topics(connection, partitions=rig.PARTITIONS)
        publish(connection, model)
        earlier = rig.submissions(model, EARLIER_SUBMISSIONS, STUDENTS)
        rig.preload(connection, rig.as_records(earlier))
        worker = rig.Worker(connection, folder)
        try:
            rig.wait_for(lambda: worker.applied() == EARLIER_SUBMISSIONS)
            for watched in (False, True):
                measure(connection, worker, model, options.rate, options.seconds, watched)
        finally:
            worker.kill()


if __name__ == "__main__":
    main()
