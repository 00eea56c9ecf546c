"""The changelog's records. Every later release must go on reading each version of this.

A key is a MessagePack array whose first element says what the record is. A value is one byte of
format version, and then MessagePack.
"""

import struct
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from mastery.schemas import MasteryError
from mastery.streams.records import Moment

FORMAT_VERSION = 1

# A segment is written again each time it grows, so these bound the size of any write.
SEGMENT_ENTRIES = 8
SEGMENT_BYTES = 4096

pack = msgspec.msgpack.Encoder().encode


class UnreadableStateError(MasteryError):
    """The changelog holds something that cannot be read. Skipping it would lose a history."""


class SegmentKey(Struct, array_like=True, tag="segment", gc=False):
    """Part of a student's history. Segments are numbered from 0."""

    course: str
    student: str
    number: int


class ErasedStudentKey(Struct, array_like=True, tag="erased student"):
    """Its value lists the courses that the student is erased from, with null for all."""

    digest: str


class ErasedCourseKey(Struct, array_like=True, tag="erased course"):
    """Its value is true."""

    course: str


class VoidedKey(Struct, array_like=True, tag="voided"):
    """An event id that was voided with no student named. Its value is true."""

    course: str
    event_id: str


class DecidedKey(Struct, array_like=True, tag="decided", frozen=True):
    """A student in a course, or either of the two as a whole. Its value is a `Decided`."""

    digest: str | None
    course: str | None


class ProgressKey(Struct, array_like=True, tag="progress"):
    """Its value is a `Progress`."""


class Entry(Struct, array_like=True, gc=False):
    """One accepted submission, revision or void. A history lists them as they arrived."""

    event_id: str | None
    question: str | None = None
    timestamp: datetime | None = None
    correct: bool | None = None
    score: float | None = None
    tests_passed: int | None = None
    tests_total: int | None = None
    group: str | None = None
    assignment: str | None = None
    period: str | None = None
    skills: tuple[str, ...] = ()
    assisted: bool = False
    revision: int = 0
    void: bool = False


class Segment(Struct, array_like=True, gc=False):
    """In a student's last segment, `model` is the version that they were last published under."""

    model: int
    entries: list[Entry]


class Decided(Struct, array_like=True, frozen=True):
    """When Kafka received the latest erasure, and the restorations since."""

    erased: Moment | None = None
    restored: tuple[Moment, ...] = ()


class Progress(Struct, array_like=True):
    """How far a partition's input has been processed. Unlike a group's offset, it never expires."""

    offset: int
    partitions: int
    submissions_id: str
    # The topic that has every student's latest updates, and the one that versions refer to.
    updates_id: str
    models_id: str
    # How many inputs have met each result, ever. Metrics start again with each process.
    totals: dict[str, int]

    def on(self, submissions_id: str) -> int:
        """Return the offset on this topic. One that was created again starts from 0."""
        return self.offset if submissions_id == self.submissions_id else 0


Key = SegmentKey | ErasedStudentKey | ErasedCourseKey | VoidedKey | DecidedKey | ProgressKey

# An array of four, and its tag.
SEGMENT_KEY_START = b"\x94" + pack("segment")
# The version, then MessagePack for [model, [entries]] up to the first entry, in fixed widths.
_SEGMENT_HEAD = struct.Struct(">BBBIBH")
_VERSION = bytes([FORMAT_VERSION])
_decode_key = msgspec.msgpack.Decoder(Key).decode
_VALUE_DECODERS = {
    SegmentKey: msgspec.msgpack.Decoder(Segment).decode,
    ErasedStudentKey: msgspec.msgpack.Decoder(set[str | None]).decode,
    ErasedCourseKey: msgspec.msgpack.Decoder(bool).decode,
    VoidedKey: msgspec.msgpack.Decoder(bool).decode,
    DecidedKey: msgspec.msgpack.Decoder(Decided).decode,
    ProgressKey: msgspec.msgpack.Decoder(Progress).decode,
}


def encode_value(value: object) -> bytes:
    """Return a value with its format version."""
    return _VERSION + pack(value)


def encode_segment(model: int, count: int, entries: bytes) -> bytes:
    """Return the value of a `Segment` whose entries are packed already."""
    return _SEGMENT_HEAD.pack(FORMAT_VERSION, 0x92, 0xCE, model, 0xDC, count) + entries


def decode_key(key: bytes | None) -> Key:
    """Read a key."""
    try:
        decoded: Key = _decode_key(key or b"")
    except (msgspec.DecodeError, UnicodeError):
        raise UnreadableStateError("a key is damaged, or from a later release") from None
    return decoded


def decode_value(key: Key, value: bytes) -> Any:
    """Read the value that belongs to a key."""
    if value[:1] != _VERSION:
        found = value[0] if value else "none"
        raise UnreadableStateError(
            f"a record has format version {found}, and this release reads {FORMAT_VERSION}"
        )
    try:
        return _VALUE_DECODERS[type(key)](memoryview(value)[1:])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UnreadableStateError(f"a record is damaged: {error}") from None
