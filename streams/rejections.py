"""Reading the rejected records, and making them ready to be sent again."""

import hashlib
from collections.abc import Iterator

import msgspec

from mastery.schemas import MasteryError, Submission
from mastery.schemas.decoding import Input, Refusal, decode_record
from mastery.schemas.rejection import Rejection
from mastery.streams.connection import Connection
from mastery.streams.topic_reader import TopicReader
from mastery.streams.topics import partitions_of

_decode = msgspec.json.Decoder(Rejection).decode


def stored_rejections(connection: Connection) -> Iterator[tuple[str, Rejection]]:
    """Yield what the rejected topic holds now, each with its id: its partition and offset there."""
    topic = connection.topics.rejected
    with TopicReader(connection, topic, partitions_of(connection, topic)) as reader:
        for record in reader.stored():
            name = f"{record.partition}:{record.offset}"
            try:
                rejection = _decode(record.value or b"")
            except (msgspec.DecodeError, UnicodeError) as error:
                raise MasteryError(f"{topic}, record {name}: not a rejection: {error}") from None
            yield name, rejection


def to_resend(rejection: Rejection) -> Input | None:
    """Return the input to send again, or None if it could only be rejected once more.

    That leaves those refused for the state of things: a time too far ahead, a conflict, a limit.
    """
    event = None if rejection.truncated else decode_record(rejection.original_bytes)
    if isinstance(event, Refusal | list):
        return None
    if isinstance(event, Submission) and event.event_id is None:
        # The same id each time, so that resending twice does not count twice.
        source = msgspec.json.encode((rejection.origin, rejection.rejected_at))
        event.event_id = hashlib.sha256(source).hexdigest()[:32]
    return event
