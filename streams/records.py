"""The parts of a Kafka record, and the inputs that one on the submissions topic holds."""

from collections.abc import Iterator, Sequence
from typing import Any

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

# On a forward: when Kafka first received the input, in milliseconds.
_RECEIVED = "mastery-received"
_TIME_BYTES = 8


def stamp(topic_id: str, partition: int, offset: int, index: int | None) -> str:
    """Return the event id of a submission that came without one.

    It is the same each time that this record is read, and no other record can get it.
    """
    return f"{topic_id}-{partition}-{offset}-{index or 0}"


def valid_inputs(record: Any, topic_id: str, partition: int) -> Iterator[Input]:
    """Yield a record's inputs with the ids that a worker gives them, passing over what is bad."""
    decoded = decode_record(record.value or b"", record.headers)
    for index, event in enumerate(decoded if isinstance(decoded, list) else [decoded]):
        if isinstance(event, Submission) and event.event_id is None:
            event.event_id = stamp(topic_id, partition, record.offset, index)
        if not isinstance(event, Refusal):
            yield event


def forward(event: object, received: int, *marks: Header) -> Outgoing:
    """Return the record that passes an input on, with the time at which Kafka received it."""
    student = getattr(event, "student", None)
    headers = [(_RECEIVED, received.to_bytes(_TIME_BYTES, signed=True)), *marks]
    return student and student.encode(), msgspec.json.encode(event), headers


def first_received(headers: Sequence[tuple[str, bytes | None]]) -> int | None:
    """Return the time that a forward carries. Any other record has none."""
    time = dict(headers).get(_RECEIVED)
    return int.from_bytes(time[:_TIME_BYTES], signed=True) if time else None
