"""Gives one kafka-python consumer aiokafka's compiled decoder.

Its own is several times slower, and stops for good at a marker that compaction has emptied.
"""

from collections.abc import Iterator
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.errors import KafkaError
from aiokafka.record.memory_records import MemoryRecords
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from msgspec import Struct

from mastery.streams.engine.unpacking import contains_abort_marker


class Record(Struct, gc=False):
    """The parts of a Kafka record that we read."""

    partition: int
    offset: int
    key: bytes
    value: bytes | None


def install(consumer: Any) -> None:
    """Have a consumer return each committed record as a `Record`. No other is affected."""
    consumer._fetcher.PartitionRecords = _Fetched


class _Committed(fetcher.PartitionRecords):  # type: ignore[misc]
    _contains_abort_marker = contains_abort_marker

    def _consumer_record(self, place: Any, record: Any) -> Record:
        return Record(place.partition, record.offset, record.key, record.value)


class _Fetched(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _unpack_records(self, place: Any, batches: Any, *_deserializers: None) -> Iterator[Record]:
        committed = _Committed(
            place,
            MemoryRecords(bytes(batches._buffer)),
            [(aborted.producer_id, aborted.first_offset) for aborted in self.aborted_transactions],
            self.fetch_offset,
            key_deserializer=None,
            value_deserializer=None,
            check_crcs=True,
            isolation_level=fetcher.READ_COMMITTED,
        )
        try:
            for record in committed._records_iterator:
                self.next_fetch_offset = committed.next_fetch_offset
                yield record
        except KafkaError as error:
            # Or the next poll would ask this spent generator for ever.
            self.drain()
            raise CorruptRecordError(str(error)) from error
        # Past the markers and aborted records at the end.
        self.next_fetch_offset = committed.next_fetch_offset
        # With the next fetch, the epoch lets the broker tell if its log has been cut short.
        for batch in batches:
            self.leader_epoch = batch.leader_epoch
        # Only a partition that gave some bytes goes to the back of the queue.
        self.bytes_read = batches.size_in_bytes()
        self.drain()
