"""Sending submissions and erasures to the workers."""

import atexit
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any, Self, cast

import msgspec

from mastery.schemas import CourseErasure, Erasure, InputError, Submission, Voiding
from mastery.schemas.decoding import Input, validated
from mastery.schemas.placement import placement
from mastery.schemas.submission import new_event_id
from mastery.streams.connection import Connection, as_connection
from mastery.streams.outbox import Outbox
from mastery.streams.packing import pack
from mastery.streams.records import PLACED_HEADER
from mastery.streams.topics import partitions_of

if TYPE_CHECKING:
    import pandas as pd

# How many rows of a log are grouped by student at a time.
_WINDOW_ROWS = 50_000
_SHORTEST_TIMEOUT = 1

_encode = msgspec.json.Encoder().encode


class Producer:
    """Sends submissions to Kafka, in the background. Threads may share one.

    `connection` is a `Connection`, or a broker's address; what that leaves out comes from the
    MASTERY_* variables. A record that Kafka refuses, or has not acknowledged after `timeout`
    seconds, raises `SendError` from every later call, `flush` and `close` included.

        with Producer("localhost:9092") as producer:
            producer.send({"student": "s1", "question": "q7", "correct": True})
    """

    def __init__(self, connection: Connection | str | None = None, *, timeout: float = 120) -> None:
        if not timeout >= _SHORTEST_TIMEOUT:
            raise InputError(f"timeout: expected {_SHORTEST_TIMEOUT} second or more, got {timeout}")
        self.connection = as_connection(connection)
        topic = self.connection.topics.submissions
        self._partitions = partitions_of(self.connection, topic)
        self._outbox = Outbox(self.connection, topic, timeout)
        # Left to itself, kafka-python gives an unclosed producer one second and then says nothing.
        atexit.register(self.close)

    def send(self, event: Input | Mapping[str, Any]) -> Input:
        """Check and queue one event, and return it as sent: a submission has its `event_id`."""
        checked = validated(event)
        if isinstance(checked, Submission) and checked.event_id is None:
            checked.event_id = new_event_id()
        self._put(checked)
        return checked

    def send_log(
        self,
        log: "pd.DataFrame",
        *,
        course: str | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        """Check a whole log, and then queue it. `progress` is told how many more rows have gone."""
        from mastery.schemas.log import as_log, to_inputs

        self.send_all(to_inputs(as_log(log, course=course)), progress)

    def send_all(
        self, events: Iterable[Input], progress: Callable[[int], None] | None = None
    ) -> None:
        """Pack and queue events that are known to be well formed, and have their ids."""
        inputs = iter(events)
        while window := list(islice(inputs, _WINDOW_ROWS)):
            # An erasure must keep its place among the submissions round it.
            for kind, run in groupby(window, type):
                if kind is Submission:
                    self._put_packed(cast(Iterable[Submission], run))
                else:
                    for erasure in run:
                        self._put(erasure)
            if progress:
                progress(len(window))

    def erase(self, student: str | int, *, course: str | None = None) -> None:
        """Erase a student from one course or from all, and drop what they submit from now on."""
        self.send({"type": "erase", "student": student, "course": course})

    def restore(self, student: str | int, *, course: str | None = None) -> None:
        """Accept an erased student's submissions again. What was erased stays gone."""
        self.send({"type": "restore", "student": student, "course": course})

    def erase_course(self, course: str) -> None:
        """Erase every student's record in a course, and drop its submissions from now on."""
        self.send({"type": "erase_course", "course": course})

    def restore_course(self, course: str) -> None:
        """Accept an erased course's submissions again."""
        self.send({"type": "restore_course", "course": course})

    def flush(self) -> None:
        """Wait until Kafka has all that was sent."""
        self._outbox.flush()

    def close(self) -> None:
        """Flush, and disconnect."""
        atexit.unregister(self.close)
        self._outbox.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is KeyboardInterrupt:
            self._outbox.close(flush=False)
        self.close()

    def _put(self, event: Input) -> None:
        value = _encode(event)
        if isinstance(event, CourseErasure | Voiding):
            for partition in range(self._partitions):
                self._outbox.put(value, partition=partition, headers=[PLACED_HEADER])
            return
        place = event.placement if isinstance(event, Erasure) else placement(event.student)
        key = event.student.encode() if event.student else None
        self._outbox.put(value, partition=place % self._partitions, key=key)

    def _put_packed(self, submissions: Iterable[Submission]) -> None:
        encoded: defaultdict[str, list[bytes]] = defaultdict(list)
        for submission in submissions:
            encoded[submission.student].append(_encode(submission))
        for partition, key, value in pack(encoded, self._partitions):
            self._outbox.put(value, partition=partition, key=key)
