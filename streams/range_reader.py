"""Reads a partition from one offset to another, outside any consumer group."""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from mastery.streams.admin import UnreachableError
from mastery.streams.connection import Connection
from mastery.streams.engine import unpacking

Result = TypeVar("Result")
Use = Callable[["RangeReader"], Awaitable[Result]]

# Longer than a crashed worker's transaction can stay open, holding back what follows it.
_PATIENCE_SECONDS = 90


class RangeReader:
    """Reads committed records. It is on aiokafka, whose compiled decoder suits whole topics."""

    def __init__(self, records: Any, ends: Any) -> None:
        self._records, self._ends = records, ends
        self._turn = asyncio.Lock()

    async def start_of(self, topic: str, partition: int) -> int:
        """Return the first offset that Kafka still has."""
        place = TopicPartition(topic, partition)
        return int((await self._ends.beginning_offsets([place]))[place])

    async def end_of(self, topic: str, partition: int) -> int:
        """Return the offset after the last record, counting those of open transactions."""
        place = TopicPartition(topic, partition)
        return int((await self._ends.end_offsets([place]))[place])

    async def offset_at(self, topic: str, partition: int, time: int) -> int:
        """Return the first offset at or after a time in milliseconds, or else the end."""
        place = TopicPartition(topic, partition)
        found = (await self._ends.offsets_for_times({place: max(time, 0)}))[place]
        return int(found.offset) if found else await self.end_of(topic, partition)

    @asynccontextmanager
    async def read(
        self, topic: str, partition: int, start: int | None = None, end: int | None = None
    ) -> AsyncIterator[AsyncIterator[list[Any]]]:
        """Give batches of records up to `end`, or up to where the partition ends now."""
        start = await self.start_of(topic, partition) if start is None else start
        end = await self.end_of(topic, partition) if end is None else end
        place = TopicPartition(topic, partition)
        async with self._turn:
            try:
                yield self._batches(place, start, end)
            finally:
                self._records.pause(*self._records.assignment())

    async def _batches(self, place: Any, position: int, end: int) -> AsyncIterator[list[Any]]:
        if position < end:
            self._records.assign([place])
            self._records.seek(place, position)
        while position < end:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                records: list[Any] = []
                while await self._records.position(place) == position:
                    records = (await self._records.getmany(timeout_ms=50)).get(place, [])
            position = await self._records.position(place)
            yield records if position <= end else [r for r in records if r.offset < end]


@asynccontextmanager
async def reading(connection: Connection) -> AsyncIterator[RangeReader]:
    """Connect a reader."""
    unpacking.install()
    settings = connection.client_settings() | {
        "request_timeout_ms": 15_000,
        "auto_offset_reset": "none",
    }
    # Two, because a committed reader's idea of the end stops at the first open transaction.
    records = AIOKafkaConsumer(**settings, isolation_level="read_committed", fetch_max_wait_ms=20)
    with _unreachable(connection):
        async with records, AIOKafkaConsumer(**settings) as ends:
            # A consumer that is stopped before its own tasks have begun raises CancelledError.
            await asyncio.sleep(0)
            yield RangeReader(records, ends)


@contextmanager
def reader_thread(connection: Connection) -> Iterator[Callable[[Use[Any]], Any]]:
    """Give a function that runs work on one reader and returns its result, for plain code.

    The reader has a thread to itself, since a notebook's already has an event loop.
    """
    loop, opened = asyncio.new_event_loop(), AsyncExitStack()
    # A daemon, so that Ctrl-C does not wait for it.
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def run(work: Awaitable[Result]) -> Result:
        async def reported() -> Result:
            with _unreachable(connection):
                return await work

        return asyncio.run_coroutine_threadsafe(reported(), loop).result()

    try:
        reader = run(opened.enter_async_context(reading(connection)))
        yield lambda use: run(use(reader))
    finally:
        try:
            run(opened.aclose())
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()


def with_reader(connection: Connection, use: Use[Result]) -> Result:
    """Run one piece of work on a reader, from plain code."""
    with reader_thread(connection) as run:
        result: Result = run(use)
    return result


@contextmanager
def _unreachable(connection: Connection) -> Iterator[None]:
    try:
        yield
    except (KafkaError, TimeoutError) as error:
        raise UnreachableError(f"could not read from {connection.broker}: {error!r}") from error
