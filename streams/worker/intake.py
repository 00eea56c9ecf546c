"""Sorts a partition's records into inputs for its tracker, forwards and rejections."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from mastery.models.tracker import Tracker
from mastery.schemas import Erasure, Submission, limits
from mastery.schemas.decoding import Input, Refusal, decode_record, split_array
from mastery.schemas.placement import placement
from mastery.schemas.rejection import Origin, Rejection, sender_of
from mastery.streams.connection import Topics
from mastery.streams.producer import PLACED_HEADER
from mastery.streams.records import NO_HEADERS, Headers, stamp
from mastery.streams.topics import Layout
from mastery.streams.worker.output import Output

_encode = msgspec.json.encode


class Intake:
    """One fetched batch. `inputs` are for this partition; all else goes straight to the output."""

    def __init__(
        self, topics: Topics, layout: Layout, partition: int, tracker: Tracker, output: Output
    ) -> None:
        self.inputs: list[Input] = []
        self._records: list[Any] = []
        self._indexes: list[int | None] = []
        self._topics, self._layout, self._partition = topics, layout, partition
        self._tracker, self._output = tracker, output
        self._last_split: tuple[Any, list[bytes]] = (None, [])

    def read(self, records: Sequence[Any]) -> None:
        """Decode and sort records."""
        for record in records:
            decoded = decode_record(record.value or b"", record.headers)
            if isinstance(decoded, list):
                for index, element in enumerate(decoded):
                    self._sort(element, record, index)
            else:
                self._sort(decoded, record, None)

    def reject(self, position: int, reason: str) -> None:
        """Reject one of `inputs`, which the tracker has refused."""
        record, index = self._records[position], self._indexes[position]
        original = record.value if index is None else self._element(record, index, position)
        self._write_rejection(Refusal(reason, original), record, index)

    def _sort(self, event: Input | Refusal, record: Any, index: int | None) -> None:
        if isinstance(event, Submission):
            if event.event_id is None:
                event.event_id = stamp(
                    self._layout.submissions_id, self._partition, record.offset, index
                )
            course = self._tracker.courses.get(event.course)
            held = course is not None and event.student in course.students
            if not held and self._forwards(event, placement(event.student), event.student):
                return
        elif isinstance(event, Refusal):
            self._refuse(event, record, index)
            return
        elif isinstance(event, Erasure):
            if len(event.student or "") > limits.ID_CHARACTERS:
                event = Erasure(type=event.type, student_hash=event.digest, course=event.course)
            if self._forwards(event, event.placement, event.student):
                return
        elif PLACED_HEADER not in record.headers:
            self._fan_out(event)
        self.inputs.append(event)
        self._records.append(record)
        self._indexes.append(index)

    def _forwards(self, event: Input, placed: int, student: str | None) -> bool:
        partition = placed % self._layout.partitions
        if partition != self._partition:
            self._forward(event, partition, student.encode() if student else None, NO_HEADERS)
        return partition != self._partition

    def _fan_out(self, event: Input) -> None:
        for partition in range(self._layout.partitions):
            if partition != self._partition:
                self._forward(event, partition, None, [PLACED_HEADER])

    def _forward(self, event: Input, partition: int, key: bytes | None, headers: Headers) -> None:
        destination = (self._topics.submissions, partition)
        self._output.records[destination].append((key, _encode(event), headers))
        self._output.counts["forwarded"] += 1

    def _refuse(self, refusal: Refusal, record: Any, index: int | None) -> None:
        sender = sender_of(refusal.original)
        if sender and self._tracker.erasures.covers(*sender):
            self._output.counts["erased"] += 1
        else:
            self._output.counts["rejected"] += 1
            self._write_rejection(refusal, record, index)

    def _write_rejection(self, refusal: Refusal, record: Any, index: int | None) -> None:
        origin = Origin(self._topics.submissions, self._partition, record.offset, index)
        rejection = Rejection.of(
            refusal.original, reason=refusal.reason, origin=origin, rejected_at=datetime.now(UTC)
        )
        destination = (self._topics.rejected, self._partition)
        self._output.records[destination].append((None, _encode(rejection), NO_HEADERS))

    def _element(self, record: Any, index: int, position: int) -> bytes:
        """Return an element's own bytes or, from inside an envelope, their equal."""
        if self._last_split[0] is not record:
            self._last_split = (record, [])
            with suppress(ValueError, msgspec.DecodeError):
                if record.value.lstrip().startswith(b"["):
                    self._last_split = (record, split_array(record.value))
        elements = self._last_split[1]
        return elements[index] if index < len(elements) else _encode(self.inputs[position])
