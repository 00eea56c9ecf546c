"""A Faust consumer that delivers one event for each fetched batch.

Faust spends about 100 microseconds on an event, whatever its size. It also loses its place in a
rebalance, so here the caller says at which offset each partition is to be read.
"""

import asyncio
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import NoOffsetForPartitionError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

from mastery.streams.engine import unpacking

_SESSION_SECONDS = 10
_FETCH_BYTES = 256 * 1024
_SECOND_LOOK_MS = 5

unpacking.install()


class Cursor(NamedTuple):
    """Where a partition is to be read, and whether its reader is ready for more."""

    offset: int
    ready: bool


@dataclass(repr=False)
class Batch:
    """The committed records from `start` up to `end`. Markers and aborted records leave gaps."""

    place: TP
    start: int
    end: int
    records: list[Any]
    # The partition's last stable offset, if the broker has told it lately.
    available: int | None


class Demand(Protocol):
    """What the consumer asks of the worker."""

    settings: Mapping[str, Any]

    async def fetch_rounds(self, consumer: "BatchConsumer") -> None:
        """Fetch and deliver batches until cancelled."""


class _Thread(driver.AIOKafkaConsumerThread):
    # When the request was sent that last showed this worker to be in the group.
    confirmed_at = -math.inf

    async def on_start(self) -> None:
        await super().on_start()
        coordinator = self._ensure_consumer()._coordinator
        heartbeat = coordinator._do_heartbeat

        async def timed_heartbeat() -> bool:
            sent = time.monotonic()
            alive: bool = await heartbeat()
            if alive:
                self.confirmed_at = sent
            return alive

        coordinator._do_heartbeat = timed_heartbeat

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.confirmed_at = time.monotonic()
        await super().on_partitions_assigned(assigned, generation_id)

    def _create_worker_consumer(self, transport: Any) -> Any:
        app: Any = self.app
        return AIOKafkaConsumer(
            **app.demand.settings,
            group_id=app.conf.id,
            partition_assignment_strategy=[app.assignor],
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            max_partition_fetch_bytes=_FETCH_BYTES,
            fetch_max_wait_ms=200,
            session_timeout_ms=_SESSION_SECONDS * 1000,
            heartbeat_interval_ms=1000,
            rebalance_timeout_ms=30_000,
            request_timeout_ms=35_000,
        )

    async def fetch(self, cursors: Mapping[TP, Cursor], wait: float) -> list[Batch]:
        consumer = self._ensure_consumer()
        assignment = consumer._subscription.subscription.assignment
        if consumer._subscription.reassignment_in_progress or not assignment.active:
            return []
        starts = self._seek(consumer, assignment, cursors)
        if not starts:
            await asyncio.sleep(wait)
            return []
        try:
            fetched = await consumer.getmany(*starts, timeout_ms=wait * 1000)
            # What came first was fetched ahead, just after the last round. More has come since.
            if fetched and assignment.active:
                more = await consumer.getmany(*starts, timeout_ms=_SECOND_LOOK_MS)
                fetched |= {place: fetched.get(place, []) + more[place] for place in more}
        except NoOffsetForPartitionError:
            # A rebalance came in between, and its partitions have no position until the next seek.
            return []
        if not assignment.active:
            return []
        batches = []
        for place, start in starts.items():
            state = assignment.state_value(place)
            fresh = state.timestamp and time.time() - state.timestamp / 1000 < _SESSION_SECONDS
            records, available = fetched.get(place, []), state.lso if fresh else None
            batches.append(Batch(TP(*place), start, state.position, records, available))
        return batches

    def _seek(self, consumer: Any, assignment: Any, cursors: Mapping[TP, Cursor]) -> dict[Any, int]:
        starts = {}
        for place in assignment.tps:
            state, cursor = assignment.state_value(place), cursors.get(place)
            if cursor is None:
                consumer.pause(place)
                if not state.has_valid_position:
                    consumer.seek(place, 0)
            elif cursor.ready:
                if state.paused or not state.has_valid_position or state.position != cursor.offset:
                    consumer.seek(place, cursor.offset)
                    consumer.resume(place)
                starts[TopicPartition(*place)] = cursor.offset
        return starts


class BatchConsumer(driver.Consumer):
    """Faust's group membership and delivery to agents and tables, without its offset commits."""

    _thread: _Thread

    @property
    def in_group(self) -> bool:
        """Whether the session cannot have expired, as it may for a worker that was frozen."""
        return time.monotonic() - self._thread.confirmed_at < _SESSION_SECONDS

    async def fetch(self, cursors: Mapping[TP, Cursor], wait: float) -> list[Batch]:
        """Return a batch, perhaps empty, for each ready cursor; or none during a rebalance."""
        batches: list[Batch] = await self._thread.call_thread(self._thread.fetch, cursors, wait)
        return batches

    async def deliver(self, batch: Batch) -> None:
        """Hand a batch to the agent or the table of its topic. A rebalance may drop it."""
        topic, partition = batch.place
        content: Any = batch
        generation = self.app.consumer_generation_id
        message = Message(
            topic, partition, batch.start, 0, 0, None, None, content, None, 0, 0, batch.place
        )
        message.generation_id = generation
        await self.callback(message)

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def _drain_messages(self, fetcher: Any) -> None:
        app: Any = self.app
        await app.demand.fetch_rounds(self)

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would report that it has committed no offsets, which our transactions do."""


class BatchTransport(driver.Transport):
    """Faust's aiokafka driver with the batch consumer."""

    Consumer = BatchConsumer
