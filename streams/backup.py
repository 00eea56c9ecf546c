"""A deployment's histories and erasures as a plain log, which restores it when it is sent."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from mastery.models.erasures import Erasures
from mastery.schemas import CourseErasure, Erasure, InputError, Submission, Voiding
from mastery.schemas.clock import untimely
from mastery.schemas.decoding import Input
from mastery.schemas.erasure import is_restoration
from mastery.schemas.log import input_rows
from mastery.schemas.placement import placement
from mastery.streams.admin import administer
from mastery.streams.connection import Connection
from mastery.streams.erasure_order import Decision, ErasureOrder
from mastery.streams.history.snapshot import History, Snapshot
from mastery.streams.range_reader import reader_thread
from mastery.streams.records import Moment
from mastery.streams.stored import read_snapshot
from mastery.streams.topics import partitions_of
from mastery.streams.unprocessed import Unprocessed

_ROWS_IN_A_PART = 100_000


def stored_log(
    connection: Connection, *, course: str | None = None, unprocessed: bool = True
) -> Generator[pd.DataFrame, None, None]:
    """Yield the log in parts: each student's accepted inputs, in the order that they arrived.

    With `unprocessed`, it is as if a worker had first read all of its input, so that a deployment
    whose workers cannot start still moves whole. Close it if it is left part-read: at exit, it
    would wait for ever on its reader's thread.
    """
    history = connection.topics.history
    partitions = partitions_of(connection, history)
    erasures, orders = Erasures(), []
    with reader_thread(connection) as run:
        waiting = _unprocessed(connection) if unprocessed else None
        if waiting:
            run(partial(waiting.survey, history, partitions))
        for partition in range(partitions):
            snapshot: Snapshot = run(partial(read_snapshot, topic=history, partition=partition))
            orders.append(ErasureOrder(snapshot.decided))
            decisions = waiting.decisions(partition) if waiting else []
            gone = _decide(decisions, orders[-1], snapshot.erasures)
            erasures.add(snapshot.erasures)
            yield from history_rows(
                each
                for each in snapshot.histories()
                if course in (None, each.key.course)
                and not gone.covers(each.key.student, each.key.course)
            )
        for voiding in waiting.voidings if waiting else ():
            erasures.voided.setdefault(voiding.course, set()).add(voiding.event_id)
        yield input_rows(_of_course(_erasure_events(erasures), course))
        if waiting:
            for partition in range(waiting.partitions):
                found = run(partial(waiting.submissions, partition))
                if kept := _of_course(_kept(found, waiting, orders), course):
                    yield input_rows(kept)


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


def _unprocessed(connection: Connection) -> Unprocessed:
    # Not `ensure_topics`: a backup is the way out of topics that have the wrong shape.
    with administer(connection, "look up the submissions") as admin:
        [topic] = admin.describe_topics([connection.topics.submissions])
    return Unprocessed(topic["name"], str(topic["topic_id"]), len(topic["partitions"]))


def _decide(
    decisions: list[tuple[Decision, Moment]], order: ErasureOrder, erasures: Erasures
) -> Erasures:
    """Carry out decisions as a worker would, and return whose stored histories they erase."""
    gone = Erasures()
    for decision, received in decisions:
        for event in order.rule_on(decision, received, forwarded=True).events:
            with suppress(InputError):
                erasures.note(event)
            if not is_restoration(event):
                gone.note(event)
    return gone


def _kept(
    found: list[tuple[Submission, Moment]], waiting: Unprocessed, orders: list[ErasureOrder]
) -> Iterator[Submission]:
    """Leave out what a worker would drop, or reject for its time."""
    for submission, received in found:
        order = orders[waiting.home(placement(submission.student))]
        if order.keeps(submission.student, submission.course, received) and not untimely(
            submission
        ):
            yield submission


def _of_course(events: Iterable[Input], course: str | None) -> list[Input]:
    return [event for event in events if course is None or event.course in (None, course)]
