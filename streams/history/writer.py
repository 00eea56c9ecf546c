"""Turns a tracker's changes into changelog records."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from mastery.models.journal import Journal
from mastery.schemas import Submission
from mastery.streams.history.format import (
    SEGMENT_BYTES,
    SEGMENT_ENTRIES,
    Decided,
    DecidedKey,
    Entry,
    ErasedCourseKey,
    ErasedStudentKey,
    Progress,
    ProgressKey,
    SegmentKey,
    VoidedKey,
    encode_segment,
    encode_value,
    pack,
)
from mastery.streams.records import NO_HEADERS, Outgoing


class _Tail(Struct, gc=False):
    """A student's last segment. Those before it never change, so they are not kept in memory."""

    course: str
    student: str
    number: int = 0
    model: int = 0
    count: int = 0
    entries: bytes = b""
    changed: bool = False


class HistoryWriter(Journal):
    """Collects one partition's changelog records between transactions."""

    def __init__(self) -> None:
        self._tails: defaultdict[str, dict[str, _Tail]] = defaultdict(dict)
        self._changed: list[_Tail] = []
        self._records: list[Outgoing] = []

    def resume(self, key: SegmentKey, model: int, entries: list[Entry]) -> None:
        """Carry on from a student's stored last segment."""
        packed = b"".join(map(pack, entries))
        tail = _Tail(key.course, key.student, key.number, model, len(entries), packed)
        self._tails[key.course][key.student] = tail

    def drain(self, progress: Progress) -> list[Outgoing]:
        """Return the records that bring the changelog up to date."""
        for tail in self._changed:
            self._write(tail)
        self._put(ProgressKey(), encode_value(progress))
        records, self._records, self._changed = self._records, [], []
        return records

    def accepted(self, course: str, submissions: Iterable[Submission], model: int) -> None:
        tails = self._tails[course]
        for new in submissions:
            tail = tails.get(new.student)
            if tail is None:
                tail = tails[new.student] = _Tail(course, new.student)
            elif tail.count >= SEGMENT_ENTRIES or len(tail.entries) >= SEGMENT_BYTES:
                self._write(tail)
                tail.number, tail.count, tail.entries = tail.number + 1, 0, b""
            tail.entries += pack(
                Entry(new.event_id, revision=new.revision, void=True)
                if new.void
                else Entry(
                    new.event_id,
                    new.question,
                    new.timestamp,
                    new.correct,
                    new.score,
                    new.tests_passed,
                    new.tests_total,
                    new.group,
                    new.assignment,
                    new.period,
                    new.skills,
                    new.assisted,
                    new.revision,
                )
            )
            tail.count += 1
            if not tail.changed:
                self._mark(tail, model)

    def recomputed(self, course: str, students: Iterable[str], model: int) -> None:
        for student in students:
            self._mark(self._tails[course][student], model)

    def removed(self, course: str, student: str) -> None:
        # A student whose every submission was rejected has no history.
        if tail := self._tails[course].pop(student, None):
            tail.changed = False
            for number in range(tail.number + 1):
                self._put(SegmentKey(course, student, number), None)

    def student_erased(self, digest: str, courses: set[str | None]) -> None:
        self._put(ErasedStudentKey(digest), encode_value(courses) if courses else None)

    def course_erased(self, course: str, erased: bool) -> None:
        self._put(ErasedCourseKey(course), encode_value(True) if erased else None)

    def voided(self, course: str, event_id: str) -> None:
        self._put(VoidedKey(course, event_id), encode_value(True))

    def decided(self, key: DecidedKey, times: Decided) -> None:
        """Store when something was last erased and restored."""
        self._put(key, encode_value(times))

    def _mark(self, tail: _Tail, model: int) -> None:
        tail.model, tail.changed = model, True
        self._changed.append(tail)

    def _write(self, tail: _Tail) -> None:
        if tail.changed:
            tail.changed = False
            key = SegmentKey(tail.course, tail.student, tail.number)
            self._put(key, encode_segment(tail.model, tail.count, tail.entries))

    def _put(self, key: object, value: bytes | None) -> None:
        self._records.append((pack(key), value, NO_HEADERS))
