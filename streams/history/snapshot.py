"""What one partition of the changelog holds, once it has been read to its end."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from mastery.models.erasures import Erasures
from mastery.streams.history.format import (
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
        self._segments: defaultdict[tuple[str, str], dict[int, bytes]] = defaultdict(dict)

    def add(self, records: Iterable[Any], only_student: str | None = None) -> None:
        """Take the next records."""
        # Until compaction, a segment is there once for each time that it grew.
        latest = {record.key: record.value for record in records}
        for packed, value in latest.items():
            key = decode_key(packed)
            if isinstance(key, SegmentKey):
                if value is None:
                    self._segments[key.course, key.student].pop(key.number, None)
                elif only_student is None or only_student == key.student:
                    self._segments[key.course, key.student][key.number] = value
            elif isinstance(key, ErasedStudentKey):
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

    def histories(self) -> Iterator[History]:
        """Decode each history in turn, by course and student, and let go of its bytes."""
        for course, student in sorted(self._segments):
            segments = self._segments.pop((course, student))
            if not segments:
                continue
            key = SegmentKey(course, student, max(segments))
            if len(segments) != key.number + 1:
                raise UnreadableStateError("a history lacks one of its segments")
            entries: list[Entry] = []
            for number in range(len(segments)):
                last: Segment = decode_value(key, segments[number])
                entries += last.entries
            yield History(entries, key, last)
