"""Sorts a partition's records into inputs for its tracker, forwards and rejections."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from mastery.models.tracker import Tracker
from mastery.schemas import Erasure, Submission, Voiding, limits
from mastery.schemas.decoding import Input, Refusal, decode_record, split_array
from mastery.schemas.placement import placement
from mastery.schemas.rejection import Origin, Rejection, sender_of
from mastery.streams.connection import Topics
from mastery.streams.erasure_order import Decision, ErasureOrder, subject_of
from mastery.streams.records import (
    NO_HEADERS,
    PLACED_HEADER,
    Header,
    Moment,
    first_received,
    forward,
    moment_of,
    stamp,
)
from mastery.streams.topics import Layout
from mastery.streams.worker.missed import Missed
from mastery.streams.worker.output import Output

# On a forward whose value is a rejection. Only its student's partition knows if they are erased.
_REJECTED = ("mastery-rejected", b"1")

_encode = msgspec.json.encode


class Intake:
    """Some fetched records. `inputs` are for this partition; all else goes to the output."""

    def __init__(
        self,
        topics: Topics,
        layout: Layout,
        partition: int,
        tracker: Tracker,
        erasure_order: ErasureOrder,
        output: Output,
    ) -> None:
        self.inputs: list[Input] = []
        self._records: list[Any] = []
        self._indexes: list[int | None] = []
        self._topics, self._layout, self._partition = topics, layout, partition
        self._tracker, self._erasure_order, self._output = tracker, erasure_order, output
        self._last_split: tuple[Any, list[bytes]] = (None, [])

    def read(self, records: Sequence[Any]) -> None:
        """Decode and sort records."""
        for record in records:
            headers = record.headers
            if headers and _REJECTED in headers and self._take_rejection(record):
                continue
            first = first_received(record) if headers else None
            decoded = decode_record(record.value or b"", headers)
            if isinstance(decoded, list):
                for index, element in enumerate(decoded):
                    self._sort(element, record, index, first)
            else:
                self._sort(decoded, record, None, first)

    def reject(self, position: int, reason: str) -> None:
        """Reject one of `inputs`, which the tracker has refused."""
        record, index = self._records[position], self._indexes[position]
        original = self._original(record, index) or _encode(self.inputs[position])
        self._publish(self._rejection(Refusal(reason, original), record, index))

    def _sort(
        self, event: Input | Refusal, record: Any, index: int | None, first: Moment | None
    ) -> None:
        """`first` is when Kafka first received the input, if the record is a forward."""
        if isinstance(event, Submission):
            if event.event_id is None:
                topic_id = self._layout.submissions_id
                event.event_id = stamp(topic_id, self._partition, record.offset, index)
            course = self._tracker.courses.get(event.course)
            held = course is not None and event.student in course.students
            if not held and (home := self._other_home(placement(event.student))) is not None:
                self._forward(event, first or moment_of(record, index), home)
            elif first and not self._erasure_order.keeps(event.student, event.course, first):
                self._output.counts["erased"] += 1
            else:
                self.inputs.append(event)
                self._records.append(record)
                self._indexes.append(index)
        elif isinstance(event, Refusal):
            self._refuse(self._rejection(event, record, index), record)
        else:
            for withdrawal in self._withdrawals(event, record, index, first):
                self.inputs.append(withdrawal)
                self._records.append(record)
                self._indexes.append(index)

    def _withdrawals(
        self, event: Decision | Voiding, record: Any, index: int | None, first: Moment | None
    ) -> Sequence[Input]:
        received = first or moment_of(record, index)
        if isinstance(event, Erasure):
            if len(event.student or "") > limits.ID_CHARACTERS:
                event = Erasure(type=event.type, student_hash=event.digest, course=event.course)
            if (home := self._other_home(event.placement)) is not None:
                self._forward(event, received, home)
                return []
        elif PLACED_HEADER not in record.headers:
            for partition in set(range(self._layout.partitions)) - {self._partition}:
                self._forward(event, received, partition, PLACED_HEADER)
        if isinstance(event, Voiding):
            return [event]
        ruling = self._erasure_order.rule_on(event, received, forwarded=first is not None)
        if ruling.missed_from:
            missed = Missed(ruling.missed_from, record.offset, ruling.was_kept)
            self._output.missed.setdefault(subject_of(event), []).append(missed)
        # It counts as one input, however many the tracker is given.
        self._output.counts["applied"] += 1 - len(ruling.events)
        return ruling.events

    def _other_home(self, placed: int) -> int | None:
        """Return the partition of a placement, unless it is this one."""
        partition = placed % self._layout.partitions
        return None if partition == self._partition else partition

    def _forward(self, event: object, received: Moment, partition: int, *marks: Header) -> None:
        outgoing = forward(event, received, *marks)
        self._output.records[self._topics.submissions, partition].append(outgoing)
        self._output.counts["forwarded"] += 1

    def _take_rejection(self, record: Any) -> bool:
        try:
            rejection = msgspec.json.decode(record.value or b"", type=Rejection)
        except (ValueError, RecursionError, msgspec.DecodeError):
            return False
        self._refuse(rejection, record)
        return True

    def _refuse(self, rejection: Rejection, record: Any) -> None:
        sender = sender_of(rejection.original_bytes)
        if sender and (home := self._other_home(placement(sender[0]))) is not None:
            self._forward(rejection, moment_of(record, None), home, _REJECTED)
        elif sender and not self._erasure_order.keeps(*sender):
            self._output.counts["erased"] += 1
        else:
            self._output.counts["rejected"] += 1
            self._publish(rejection)

    def _rejection(self, refusal: Refusal, record: Any, index: int | None) -> Rejection:
        origin = Origin(self._topics.submissions, self._partition, record.offset, index)
        now = datetime.now(UTC)
        return Rejection.of(refusal.original, reason=refusal.reason, origin=origin, rejected_at=now)

    def _publish(self, rejection: Rejection) -> None:
        destination = (self._topics.rejected, self._partition)
        self._output.records[destination].append((None, _encode(rejection), NO_HEADERS))

    def _original(self, record: Any, index: int | None) -> bytes | None:
        """Return an input's own bytes, unless it would lose its id without its envelope."""
        if "ce_id" in dict(record.headers):
            return None
        if index is None:
            return bytes(record.value)
        if self._last_split[0] is not record:
            self._last_split = (record, [])
            with suppress(ValueError, msgspec.DecodeError):
                self._last_split = (record, split_array(record.value))
        elements = self._last_split[1]
        return elements[index] if index < len(elements) else None
