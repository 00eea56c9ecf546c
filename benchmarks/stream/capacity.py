"""A large deployment: memory, recovery, a model change, a takeover, and one huge history."""

import argparse
import asyncio
import gc
import time
from itertools import count
from pathlib import Path

import rig
from latency import latencies, send_steadily, summary

from mastery.models import Model
from mastery.streams import Connection
from mastery.streams.model_topic import publish

_PART = 500_000
_PROBE_RATE = 500
_HUGE_HISTORY = 50_000


class Deployment:
    def __init__(self, connection: Connection, folder: Path, model: Model, students: int) -> None:
        self.connection, self.folder, self.model, self.students = (
            connection,
            folder,
            model,
            students,
        )
        self.worker = rig.Worker(connection, folder)
        self._firsts = count(0, _PART)

    def fill(self, submissions: int) -> None:
        started = time.monotonic()
        for done in range(0, submissions, _PART):
            size = min(_PART, submissions - done)
            events = rig.submissions(self.model, size, self.students, next(self._firsts))
            rig.preload(self.connection, rig.as_records(events))
        rig.wait_for(lambda: self.worker.applied() >= submissions)
        held = f"{submissions:,} submissions of {self.worker.metrics()['mastery_students']:,.0f}"
        print(f"{held} students stored in {time.monotonic() - started:.0f} s; {self.memory()}")

    def memory(self) -> str:
        return f"{self.worker.megabytes():,.0f} MB now, {self.worker.peak_megabytes:,.0f} at most"

    def recover(self) -> None:
        self.worker.stop()
        self.worker = rig.Worker(self.connection, self.folder)
        print(
            f"recovered from nothing in {rig.wait_for(self.worker.serves):.0f} s; {self.memory()}"
        )

    def probe(self, seconds: int) -> list[float]:
        """Time the submissions of a few other students."""
        events = rig.submissions(
            self.model, _PROBE_RATE * seconds, 500, next(self._firsts), "probe"
        )
        return asyncio.run(latencies(self.connection, events, _PROBE_RATE))

    def change_model(self) -> None:
        print(f"before a model change: {summary(self.probe(5))}")
        seconds: list[float] = []
        publish(self.connection, rig.course_model(seed=1))
        started = time.monotonic()
        while not seconds or self.worker.metrics()["mastery_recomputing_partitions"]:
            seconds += self.probe(3)
        took = time.monotonic() - started
        print(f"a new model reached everyone within {took:.0f} s; meanwhile {summary(seconds)}")
        print(self.memory())

    def huge_history(self) -> None:
        events = rig.submissions(self.model, _HUGE_HISTORY, 1, next(self._firsts), "huge")
        applied = self.worker.applied()
        rig.preload(self.connection, rig.as_records(events))
        rig.wait_for(lambda: self.worker.applied() >= applied + _HUGE_HISTORY)
        # Every tenth submission regrades one of that student's, which rebuilds all of them.
        probes = rig.submissions(self.model, _PROBE_RATE * 10, 500, next(self._firsts), "probe")
        regrades = [event | {"revision": 1, "correct": not event["correct"]} for event in events]

        async def beside_regrades() -> list[float]:
            regrading = send_steadily(
                self.connection, regrades[: len(probes) // 10], _PROBE_RATE // 10
            )
            return (
                await asyncio.gather(latencies(self.connection, probes, _PROBE_RATE), regrading)
            )[0]

        seconds = asyncio.run(beside_regrades())
        print(f"beside regrades of a {_HUGE_HISTORY:,}-submission history: {summary(seconds)}")

    def take_over(self) -> None:
        other = rig.Worker(self.connection, self.folder)
        rig.wait_for(lambda: other.serves(rig.PARTITIONS // 2))
        self.worker.kill()
        self.worker = other
        print(f"another worker took over {rig.wait_for(other.serves):.0f} s after a kill -9")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--submissions", type=int, default=10_000_000)
    parser.add_argument("--students", type=int, default=200_000)
    options = parser.parse_args()
    # A collection in this process would pass for a delay in the worker.
    gc.disable()
    model = rig.course_model()
    with rig.local_kafka() as (broker, folder):
        connection = Connection(broker.address)
        publish(connection, model)
        deployment = Deployment(connection, folder, model, options.students)
        deployment.fill(options.submissions)
        deployment.recover()
        deployment.change_model()
        deployment.huge_history()
        deployment.take_over()
        deployment.worker.stop()


if __name__ == "__main__":
    main()
