"""Reading the committed records of one topic, alone or in a consumer group."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Self

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka import errors as kafka_errors

from mastery.streams.admin import reporting
from mastery.streams.connection import Connection
from mastery.streams.engine import compiled_reading
from mastery.streams.engine.compiled_reading import Record

_POLL_MS = 100
_ANSWER_MS = 30_000
# Less than the time that a container is given to stop in.
_LEAVING_MS = 5000
_BATCH_RECORDS = 5000

_log = logging.getLogger(__name__)


class _Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """Tells a member that is still joining from one that has joined and was given nothing."""

    settled = False

    def on_partitions_revoked(self, revoked: object) -> None:
        self.settled = False

    def on_partitions_assigned(self, assigned: object) -> None:
        self.settled = True


class TopicReader:
    """Reads from the start of a topic, or from where it ends as the reader is made.

    A group goes on from its last commit instead, if it has made one.
    """

    def __init__(
        self,
        connection: Connection,
        topic: str,
        partitions: int,
        *,
        group: str | None = None,
        from_start: bool = True,
    ) -> None:
        self._connection, self._topic, self._group = connection, topic, group
        self._places = [TopicPartition(topic, number) for number in range(partitions)]
        self._membership = _Membership()
        with self._reporting():
            self._consumer = KafkaConsumer(
                **connection.client_settings(),
                group_id=group,
                isolation_level="read_committed",
                enable_auto_commit=False,
                auto_offset_reset="earliest",
                allow_auto_create_topics=False,
                max_poll_records=_BATCH_RECORDS,
                fetch_max_wait_ms=_POLL_MS,
                reconnect_backoff_max_ms=1000,
                metrics_enabled=False,
            )
            try:
                compiled_reading.install(self._consumer)
                self._begin(from_start)
            except BaseException:
                self.close()
                raise

    def batches(self, until_idle: float | None = None) -> Iterator[list[Record]]:
        """Yield records as they come, and an empty list now and then while none do.

        With `until_idle`, end once everything is read and nothing has come for that many seconds.
        """
        last_seen = time.monotonic()
        while True:
            records = self._poll()
            yield records
            if records:
                last_seen = time.monotonic()
            # Silence alone would not do: it may be an outage, or a group that is still forming.
            elif (
                until_idle is not None
                and time.monotonic() - last_seen >= until_idle
                and self._membership.settled
                and not self._behind(self._ends(self._consumer.assignment()))
            ):
                return

    def stored(self, *, sample: bool = False) -> Iterator[Record]:
        """Yield what the topic holds now; with `sample`, just the first of each partition."""
        ends = self._ends(self._places)
        while ends := {place: ends[place] for place in self._behind(ends)}:
            self._consumer.pause(*(place for place in self._places if place not in ends))
            records = self._poll()
            yield from records
            if sample:
                seen = {record.partition for record in records}
                ends = {place: end for place, end in ends.items() if place.partition not in seen}
            elif not records:
                # This raises if the brokers have gone, where polling would wait for ever.
                self._ends(ends)

    def commit(self, offsets: dict[int, int]) -> None:
        """Store, for each partition, the offset at which the group is to go on."""
        marks = {self._places[p]: OffsetAndMetadata(at, "", -1) for p, at in offsets.items()}
        if self._group is None or not marks:
            return
        with self._reporting():
            try:
                self._consumer.commit(marks, timeout_ms=_ANSWER_MS)
            except (kafka_errors.CommitFailedError, kafka_errors.RebalanceInProgressError):
                _log.warning("group %s rebalanced before a commit; events may repeat", self._group)

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=_LEAVING_MS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin(self, from_start: bool) -> None:
        starts = {} if from_start else self._ends(self._places)
        if self._group is None:
            self._consumer.assign(self._places)
            for place, offset in starts.items():
                self._consumer.seek(place, offset)
            self._membership.settled = True
            return
        # A new group's start is committed at once. Otherwise a partition that stayed quiet in
        # this run would start at the end again in the next, and skip what came between.
        self.commit(
            {
                place.partition: offset
                for place, offset in starts.items()
                if self._consumer.committed(place, timeout_ms=_ANSWER_MS) is None
            }
        )
        self._consumer.subscribe([self._topic], listener=self._membership)
        # A leader that does not know the partitions yet gives out none, which looks like the end.
        self._consumer.partitions_for_topic(self._topic)

    def _poll(self) -> list[Record]:
        with self._reporting():
            fetched = self._consumer.poll(_POLL_MS)
        return [record for records in fetched.values() for record in records]

    def _ends(self, places: Iterable[Any]) -> dict[Any, int]:
        with self._reporting():
            return dict(self._consumer.end_offsets(list(places)))

    def _behind(self, ends: dict[Any, int]) -> list[Any]:
        with self._reporting():
            positions = {place: self._consumer.position(place, _ANSWER_MS) for place in ends}
        return [place for place, at in positions.items() if at is None or at < ends[place]]

    def _reporting(self) -> AbstractContextManager[None]:
        return reporting(self._connection, f"read {self._topic}")
