"""What one partition of the changelog holds, once it has been read to its end."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from mastery.models.erasures import Erasures
from mastery.streams.history.format import (
    SEGMENT_KEY_START,
    Decided,
    DecidedKey,
    Entry,
    ErasedCourseKey,
    ErasedStudentKey,
    Progress,
    Segment,
    SegmentKey,
    UnreadableStateError,
    VoidedKey,
    decode_key,
    decode_value,
)


class History(NamedTuple):
    """One student's entries in one course, and their last segment with its key."""

    entries: list[Entry]
    key: SegmentKey
    last: Segment


class Snapshot:
    """The last value of each key, which is what compaction would leave."""

    def __init__(self) -> None:
        self.erasures = Erasures()
        self.decided: dict[DecidedKey, Decided] = {}
        self.progress: Progress | None = None
        self._segments: dict[bytes, bytes | None] = {}

    def add(self, records: Iterable[Any]) -> None:
        """Take the next records."""
        # Until compaction a segment is there once for each time that it grew, so its key is
        # decoded only when all have been read.
        latest = {record.key or b"": record.value for record in records}
        for packed in [packed for packed in latest if not packed.startswith(SEGMENT_KEY_START)]:
            key, value = decode_key(packed), latest.pop(packed)
            if isinstance(key, ErasedStudentKey):
                self.erasures.students.pop(key.digest, None)
                if value is not None:
                    self.erasures.students[key.digest] = decode_value(key, value)
            elif isinstance(key, ErasedCourseKey):
                self.erasures.courses.discard(key.course)
                if value is not None and decode_value(key, value):
                    self.erasures.courses.add(key.course)
            elif isinstance(key, VoidedKey):
                if value is not None and decode_value(key, value):
                    self.erasures.voided.setdefault(key.course, set()).add(key.event_id)
            elif isinstance(key, DecidedKey):
                self.decided[key] = decode_value(key, value or b"")
            else:
                self.progress = None if value is None else decode_value(key, value)
        self._segments.update(latest)

    def histories(self, only_student: str | None = None) -> Iterator[History]:
        """Decode each history in turn, by course and student, and let go of its bytes."""
        by_student: defaultdict[tuple[str, str], dict[int, bytes]] = defaultdict(dict)
        while self._segments:
            packed, value = self._segments.popitem()
            key: Any = decode_key(packed)
            if value is not None and only_student in (None, key.student):
                by_student[key.course, key.student][key.number] = value
        self._segments = {}
        for course, student in sorted(by_student):
            segments = by_student.pop((course, student))
            key = SegmentKey(course, student, max(segments))
            if len(segments) != key.number + 1:
                raise UnreadableStateError("a history lacks one of its segments")
            entries: list[Entry] = []
            for number in range(len(segments)):
                last: Segment = decode_value(key, segments[number])
                entries += last.entries
            yield History(entries, key, last)
