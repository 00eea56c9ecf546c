"""One partition's transactional producer.

Faust's own exactly-once mode leaves queued sends out of its transactions, so it is not used.
"""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError

from mastery.streams.connection import Connection
from mastery.streams.records import Destination, Outgoing
from mastery.streams.topic_shapes import RECORD_BYTES

# Under a broker's default limit. A larger record gets a batch to itself.
_BATCH_BYTES = 900 * 1024
_PATIENCE_SECONDS = 45
_CLOSING_SECONDS = 2

FAILURES = (KafkaError, TimeoutError, OSError)


class Transactions:
    """Commits a partition's output. After a failure it must be closed."""

    def __init__(self, connection: Connection, group: str, partition: int) -> None:
        self._group = group
        self._input = TopicPartition(connection.topics.submissions, partition)
        self._producer = AIOKafkaProducer(
            **connection.client_settings(),
            transactional_id=f"{group}-{partition}",
            max_batch_size=_BATCH_BYTES,
            max_request_size=RECORD_BYTES,
            request_timeout_ms=20_000,
            retry_backoff_ms=50,
        )

    async def __aenter__(self) -> Self:
        """Fence the partition's previous owner, and wait until its open transaction has ended."""
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await self._producer.start()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        # A transaction left open is aborted by the next producer with this id.
        with suppress(*FAILURES):
            await asyncio.wait_for(asyncio.shield(self._producer.stop()), _CLOSING_SECONDS)
        if self._producer._sender.sender_task:
            self._producer._sender.sender_task.cancel()
        await self._producer.client.close()

    async def commit(
        self, records: Mapping[Destination, Sequence[Outgoing]], offset: int | None = None
    ) -> None:
        """Write the records and the group's offset, all or none. Each destination gets a marker."""
        producer = self._producer
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await producer.begin_transaction()
            # Together, since aiokafka would otherwise ask the coordinator once for each.
            for destination in records:
                producer._txn_manager.maybe_add_partition_to_txn(TopicPartition(*destination))
            sends = [
                await producer.send_batch(batch, topic, partition=partition)
                for (topic, partition), outgoing in records.items()
                for batch in self._batches(outgoing)
            ]
            if offset is not None:
                sends.append(
                    producer.send_offsets_to_transaction({self._input: offset}, self._group)
                )
            # aiokafka would commit a transaction in which a send had failed.
            await asyncio.gather(*sends)
            await producer.commit_transaction()

    def _batches(self, records: Sequence[Outgoing]) -> Iterator[Any]:
        done = 0
        while done < len(records):
            batch = self._producer.create_batch()
            # The compiled builder directly: the wrapper round it triples the cost of a record.
            append, count = batch._builder.append, 0
            for position in range(done, len(records)):
                key, value, headers = records[position]
                if append(count, None, key, value, headers) is None:
                    break
                count += 1
            batch._relative_offset = count
            batch.close()
            done += count
            yield batch
