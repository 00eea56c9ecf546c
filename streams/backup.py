"""A deployment's histories and erasures as a plain log, which restores it when it is sent."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from mastery.models.erasures import Erasures
from mastery.schemas import CourseErasure, Erasure, InputError, Submission, Voiding
from mastery.schemas.clock import untimely
from mastery.schemas.decoding import Input
from mastery.schemas.log import input_rows
from mastery.streams.admin import administer
from mastery.streams.connection import Connection
from mastery.streams.history.format import Progress
from mastery.streams.history.snapshot import History, Snapshot
from mastery.streams.range_reader import RangeReader, reader_thread
from mastery.streams.records import valid_inputs
from mastery.streams.stored import read_snapshot
from mastery.streams.topics import partitions_of

_ROWS_IN_A_PART = 100_000


def stored_log(
    connection: Connection, *, course: str | None = None, unprocessed: bool = True
) -> Iterator[pd.DataFrame]:
    """Yield the log in parts: each student's accepted inputs, in the order that they arrived.

    With `unprocessed`, the valid input that no worker has reached follows, so that a deployment
    whose workers cannot start still moves whole.
    """
    erasures, progress, history = Erasures(), {}, connection.topics.history
    partitions = partitions_of(connection, history)
    with reader_thread(connection) as run:
        for partition in range(partitions):
            snapshot: Snapshot = run(partial(read_snapshot, topic=history, partition=partition))
            progress[partition] = snapshot.progress
            erasures.courses |= snapshot.erasures.courses
            erasures.students |= snapshot.erasures.students
            for name, event_ids in snapshot.erasures.voided.items():
                erasures.voided.setdefault(name, set()).update(event_ids)
            histories = (h for h in snapshot.histories() if course in (None, h.key.course))
            yield from history_rows(histories)
        yield input_rows(_of_course(_erasure_events(erasures), course))
        if not unprocessed:
            return
        # Not `ensure_topics`: a backup is the way out of topics that have the wrong shape.
        with administer(connection, "look up the submissions") as admin:
            [topic] = admin.describe_topics([connection.topics.submissions])
        for partition in range(len(topic["partitions"])):
            place = (topic["name"], str(topic["topic_id"]), partition, progress.get(partition))
            if inputs := run(partial(_unprocessed, *place)):
                yield input_rows(_of_course(_admitted(inputs, erasures), course))


def history_rows(histories: Iterable[History]) -> Iterator[pd.DataFrame]:
    """Lay histories out as parts of a log."""
    part: list[History] = []
    rows = 0
    for history in histories:
        part.append(history)
        rows += len(history.entries)
        if rows >= _ROWS_IN_A_PART:
            yield _rows(part)
            part, rows = [], 0
    if part:
        yield _rows(part)


def _rows(histories: list[History]) -> pd.DataFrame:
    rows = input_rows([entry for history in histories for entry in history.entries])  # type: ignore[misc]
    owners = np.repeat(np.arange(len(histories)), [len(history.entries) for history in histories])
    for field in ("course", "student"):
        names = pd.array([getattr(history.key, field) for history in histories], dtype="str")
        rows[field] = names.take(owners)
    return rows


def _erasure_events(erasures: Erasures) -> Iterator[Input]:
    for course in sorted(erasures.courses):
        yield CourseErasure(type="erased_course", course=course)
    for course, event_ids in sorted(erasures.voided.items()):
        for event_id in sorted(event_ids):
            yield Voiding(type="void", course=course, event_id=event_id)
    for digest, courses in sorted(erasures.students.items()):
        for erased_from in sorted(courses, key=str):
            yield Erasure(type="erased", student_hash=digest, course=erased_from)


async def _unprocessed(
    topic: str, topic_id: str, partition: int, done: Progress | None, reader: RangeReader
) -> list[Input]:
    start = max(done.on(topic_id) if done else 0, await reader.start_of(topic, partition))
    inputs: list[Input] = []
    async with reader.read(topic, partition, start) as batches:
        async for records in batches:
            for record in records:
                inputs += valid_inputs(record, topic_id, partition)
    return inputs


def _admitted(inputs: list[Input], erasures: Erasures) -> Iterator[Input]:
    """Leave out what a worker would drop, or reject for its time."""
    for event in inputs:
        if isinstance(event, Submission):
            if not untimely(event) and not erasures.covers(event.student, event.course):
                yield event
        elif isinstance(event, Erasure):
            with suppress(InputError):
                erasures.apply(event)
                yield Erasure(type=event.type, student_hash=event.digest, course=event.course)
        elif isinstance(event, Voiding):
            yield event
        else:
            erasures.apply_to_course(event)
            yield event


def _of_course(events: Iterable[Input], course: str | None) -> list[Input]:
    return [event for event in events if course is None or event.course in (None, course)]
