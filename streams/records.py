"""The parts of a Kafka record, and the inputs that one on the submissions topic holds."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from mastery.schemas import Submission
from mastery.schemas.decoding import Input, Refusal, decode_record

Header = tuple[str, bytes]
# A topic and a partition.
Destination = tuple[str, int]
# A key, a value and headers.
Outgoing = tuple[bytes | None, bytes | None, list[Header]]

NO_HEADERS: list[Header] = []
# Says that an input is on every partition already. Without it, a worker spreads it.
PLACED_HEADER = ("mastery-placed", b"1")

# On a forward: the `Moment` at which Kafka first received the input.
_RECEIVED = "mastery-received"
_MOMENT = struct.Struct(">qqi")


class Moment(NamedTuple):
    """When Kafka received an input. Its offset and its place in its record break ties."""

    milliseconds: int
    offset: int
    place: int


def stamp(topic_id: str, partition: int, offset: int, index: int | None) -> str:
    """Return the event id of a submission that came without one.

    It is the same each time that this record is read, and no other record can get it.
    """
    return f"{topic_id}-{partition}-{offset}-{index or 0}"


def valid_inputs(record: Any, topic_id: str, partition: int) -> Iterator[tuple[Input, Moment]]:
    """Yield a record's inputs with the ids that a worker gives them, passing over what is bad."""
    decoded, first = decode_record(record.value or b"", record.headers), first_received(record)
    for index, event in enumerate(decoded if isinstance(decoded, list) else [decoded]):
        if isinstance(event, Submission) and event.event_id is None:
            event.event_id = stamp(topic_id, partition, record.offset, index)
        if not isinstance(event, Refusal):
            yield event, first or moment_of(record, index)


def moment_of(record: Any, index: int | None) -> Moment:
    """Return when Kafka received this record's input."""
    return Moment(record.timestamp, record.offset, index or 0)


def forward(event: object, received: Moment, *marks: Header) -> Outgoing:
    """Return the record that passes an input on, with the moment at which Kafka received it."""
    student = getattr(event, "student", None)
    headers = [(_RECEIVED, _MOMENT.pack(*received)), *marks]
    return student and student.encode(), msgspec.json.encode(event), headers


def first_received(record: Any) -> Moment | None:
    """Return the moment that a forward carries. Any other record has none."""
    packed = dict(record.headers).get(_RECEIVED) or b""
    return Moment(*_MOMENT.unpack(packed)) if len(packed) == _MOMENT.size else None
