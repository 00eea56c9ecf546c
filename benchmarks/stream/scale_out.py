"""What a second worker adds: the time for one, and for two, to drain the same backlog."""

import os
import signal
import time

import rig

from mastery.streams import Connection
from mastery.streams.model_topic import publish

_SUBMISSIONS = 1_000_000
_STUDENTS = 20_000


def main() -> None:
    model = rig.course_model()
    records = list(rig.as_records(rig.submissions(model, _SUBMISSIONS, _STUDENTS)))
    with rig.local_kafka() as (broker, folder):
        for size in (1, 2):
            connection = Connection(broker.address, prefix=f"workers{size}")
            publish(connection, model)
            workers = [rig.Worker(connection, folder) for _ in range(size)]
            rig.wait_for(lambda: all(w.serves(rig.PARTITIONS // len(workers)) for w in workers))  # noqa: B023
            # Paused, for less than a session, so that the backlog builds up ahead of them.
            for worker in workers:
                os.kill(worker.pid, signal.SIGSTOP)
            rig.preload(connection, records)
            for worker in workers:
                os.kill(worker.pid, signal.SIGCONT)
            started = time.monotonic()
            rig.wait_for(lambda: sum(w.applied() for w in workers) == _SUBMISSIONS)  # noqa: B023
            print(
                f"{size}: {_SUBMISSIONS / (time.monotonic() - started):,.0f} a second", flush=True
            )
            for worker in workers:
                worker.stop()


if __name__ == "__main__":
    main()
