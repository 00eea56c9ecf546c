"""Reading mastery events."""

from collections.abc import Iterator
from typing import Self

import msgspec

from mastery.schemas import Deleted, InputError, MasteryError, MasteryEvent
from mastery.schemas.mastery_event import Update
from mastery.streams.connection import Connection, as_connection
from mastery.streams.engine.compiled_reading import Record
from mastery.streams.topic_reader import TopicReader
from mastery.streams.topics import partitions_of

_decode_event = msgspec.json.Decoder(MasteryEvent).decode
_decode_key = msgspec.json.Decoder(Deleted).decode


class Consumer:
    """Yields each `MasteryEvent`, and a `Deleted` for each skill that is gone.

    It starts at the events that come after it is made, or with `from_start` at the oldest. In a
    `group`, consumers share the students, and go on from where the group stopped; a new group
    starts at the oldest event, unless `from_start` is False. An event counts as handled only once
    the next is asked for, so a crash may repeat events but never skips one.
    With `until_idle`, it ends once it has caught up and nothing has come for that many seconds.

        with Consumer("localhost:9092", group="recommender") as events:
            for event in events:
                print(event.student, event.skill)
    """

    def __init__(
        self,
        connection: Connection | str | None = None,
        *,
        group: str | None = None,
        from_start: bool | None = None,
        until_idle: float | None = None,
    ) -> None:
        if until_idle is not None and not until_idle >= 0:
            raise InputError(f"until_idle: expected 0 seconds or more, got {until_idle}")
        self.connection = as_connection(connection)
        topic = self.connection.topics.updates
        partitions = partitions_of(self.connection, topic)
        if from_start is None:
            # Kafka forgets a group that has been away for a week, which then looks like a new one.
            from_start = bool(group)
        self._reader = TopicReader(
            self.connection, topic, partitions, group=group or None, from_start=from_start
        )
        self._until_idle = until_idle
        # Of the records fetched and not yet committed: how many the caller has been given, and
        # how many of those it has finished with.
        self._records: list[Record] = []
        self._given = self._handled = 0

    def __iter__(self) -> Iterator[Update]:
        for _ in self._fetches():
            while self._given < len(self._records):
                update = self._decoded(self._records[self._given])
                self._given += 1
                yield update
                self._handled = self._given

    def batches(self) -> Iterator[list[Update]]:
        """Yield the events a list at a time. While all is quiet, the lists are empty."""
        for records in self._fetches():
            updates = [self._decoded(record) for record in records]
            self._given = len(self._records)
            yield updates

    def json_lines(self) -> Iterator[bytes]:
        """Yield the events as JSON Lines, many lines at a time, just as the worker wrote them."""
        for records in filter(None, self._fetches()):
            lines = [
                record.value or msgspec.json.encode(self._decoded(record)) for record in records
            ]
            self._given = len(self._records)
            yield b"\n".join([*lines, b""])

    def commit(self) -> None:
        """Count every event yielded so far as handled, the latest too, and tell the group."""
        self._handled = self._given
        self._commit_handled()

    def close(self) -> None:
        """Commit what was handled, and leave the group."""
        with self._reader:
            self._commit_handled()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _fetches(self) -> Iterator[list[Record]]:
        # An earlier loop may have been left part of the way through a fetch.
        if self._given < len(self._records):
            yield self._records[self._given :]
        self.commit()
        for records in self._reader.batches(self._until_idle):
            self._records = records
            yield records
            self.commit()

    def _commit_handled(self) -> None:
        handled = self._records[: self._handled]
        self._records = self._records[self._handled :]
        self._given, self._handled = self._given - self._handled, 0
        self._reader.commit({record.partition: record.offset + 1 for record in handled})

    def _decoded(self, record: Record) -> Update:
        try:
            return _decode_key(record.key) if record.value is None else _decode_event(record.value)
        except (msgspec.DecodeError, TypeError, UnicodeError) as error:
            place = f"partition {record.partition}, offset {record.offset}"
            topic = self.connection.topics.updates
            raise MasteryError(f"{topic}, {place}: not a mastery event: {error}") from None
