"""Reads what a deployment holds straight from Kafka, so no worker need be running."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import msgspec

from mastery.schemas.erasure import student_hash
from mastery.schemas.placement import placement
from mastery.schemas.rejection import Rejection, sender_of
from mastery.streams.connection import Connection
from mastery.streams.history.format import SegmentKey, decode_key
from mastery.streams.history.snapshot import History, Snapshot
from mastery.streams.model_topic import current_models
from mastery.streams.range_reader import RangeReader, with_reader
from mastery.streams.rejections import stored_rejections
from mastery.streams.topics import partitions_of

if TYPE_CHECKING:
    from mastery.models.tracker import Tracker


async def read_snapshot(reader: RangeReader, *, topic: str, partition: int) -> Snapshot:
    """Return a partition of the changelog."""
    snapshot = Snapshot()
    async with reader.read(topic, partition) as batches:
        async for records in batches:
            snapshot.add(records)
    return snapshot


def snapshot_of_student(connection: Connection, student: str) -> Snapshot:
    """Return the partition of the changelog that holds a student."""
    topic = connection.topics.history
    partition = placement(student) % partitions_of(connection, topic)
    read = partial(read_snapshot, topic=topic, partition=partition)
    return with_reader(connection, read)


def tracker_of_student(connection: Connection, student: str) -> "Tracker":
    """Return a tracker that holds one student, under each course's current model."""
    return _tracker(connection, snapshot_of_student(connection, student).histories(student))


def student_record(connection: Connection, student: str) -> dict[str, object]:
    """Return all that is held on a student."""
    snapshot = snapshot_of_student(connection, student)
    histories = list(snapshot.histories(student))
    tracker = _tracker(connection, histories)
    erased_from = snapshot.erasures.students.get(student_hash(student), set())
    return {
        "student": student,
        "submissions": [
            {"course": key.course, "student": student} | msgspec.structs.asdict(entry)
            for entries, key, _ in histories
            for entry in entries
        ],
        "mastery": [
            e for course in tracker.courses for e in tracker.mastery(student, course).values()
        ],
        "rejected": list(_rejections_of(connection, student)),
        "erased_everywhere": None in erased_from,
        "erased_from": sorted(filter(None, erased_from)),
    }


def _tracker(connection: Connection, histories: Iterable[History]) -> "Tracker":
    from mastery.models.tracker import Tracker
    from mastery.streams.history.restoring import restore

    tracker = Tracker()
    for model, published in current_models(connection).values():
        tracker.adopt(model, published.version)
    restore(tracker, histories)
    return tracker


def _rejections_of(connection: Connection, student: str) -> Iterator[Rejection]:
    for _, rejection in stored_rejections(connection):
        sender = sender_of(rejection.original_bytes)
        if sender and sender[0] == student:
            yield rejection


def has_submissions(connection: Connection, course: str) -> bool:
    """Whether a worker has stored any submission to this course."""
    topic = connection.topics.history
    partitions = partitions_of(connection, topic)

    async def look(reader: RangeReader) -> bool:
        for partition in range(partitions):
            async with reader.read(topic, partition) as batches:
                async for records in batches:
                    keys = (decode_key(record.key) for record in records)
                    if any(isinstance(key, SegmentKey) and key.course == course for key in keys):
                        return True
        return False

    return with_reader(connection, look)
