"""The input that no worker has reached, read so that a backup holds what a worker would keep."""

from collections import defaultdict
from collections.abc import AsyncIterator
from typing import Any

from mastery.schemas import Erasure, Submission, Voiding
from mastery.schemas.decoding import Input
from mastery.streams.erasure_order import Decision
from mastery.streams.history.format import Progress
from mastery.streams.history.snapshot import Snapshot
from mastery.streams.range_reader import RangeReader
from mastery.streams.records import PLACED_HEADER, Moment, valid_inputs

_FIRST_WINDOW = 64


class Unprocessed:
    """`survey` fixes how far each partition is to be read, and finds all but the submissions."""

    def __init__(self, topic: str, topic_id: str, partitions: int) -> None:
        self.partitions = self._stored_on = partitions
        self.voidings: list[Voiding] = []
        self._topic, self._topic_id = topic, topic_id
        self._spans: list[tuple[int, int]] = []
        self._decisions: defaultdict[int, list[tuple[Decision, Moment]]] = defaultdict(list)

    def home(self, placed: int) -> int:
        """Return the partition that has a student's history, even if partitions have been added."""
        return placed % self._stored_on

    def decisions(self, partition: int) -> list[tuple[Decision, Moment]]:
        """Return the erasures and restorations that are bound for a partition, oldest first."""
        return sorted(self._decisions[partition], key=lambda decision: decision[1])

    async def survey(self, history: str, stored: int, reader: RangeReader) -> None:
        """Find where the workers are, and read from there to the end."""
        done = {p: at for p in range(stored) if (at := await _progress(reader, history, p))}
        self._stored_on = min([stored, *(progress.partitions for progress in done.values())])
        # The ends second, so that they include whatever those commits forwarded.
        for partition in range(self.partitions):
            start = done[partition].on(self._topic_id) if partition in done else 0
            first = await reader.start_of(self._topic, partition)
            self._spans.append((max(start, first), await reader.end_of(self._topic, partition)))
            async for record, event, received in self._read(reader, partition, *self._spans[-1]):
                if isinstance(event, Voiding):
                    self.voidings.append(event)
                elif not isinstance(event, Submission):
                    for home in self._homes(event, record, partition):
                        self._decisions[home].append((event, received))

    async def submissions(
        self, partition: int, reader: RangeReader
    ) -> list[tuple[Submission, Moment]]:
        """Return a partition's submissions, with any that a decision on its way may have cost."""
        start, end = self._spans[partition]
        if decisions := self.decisions(partition):
            since = decisions[0][1].milliseconds
            start = min(start, await reader.offset_at(self._topic, partition, since))
        return [
            (event, received)
            async for _, event, received in self._read(reader, partition, start, end)
            if isinstance(event, Submission)
        ]

    def _homes(self, event: Decision, record: Any, partition: int) -> range | list[int]:
        if isinstance(event, Erasure):
            return [self.home(event.placement)]
        return [partition] if PLACED_HEADER in record.headers else range(self._stored_on)

    async def _read(
        self, reader: RangeReader, partition: int, start: int, end: int
    ) -> AsyncIterator[tuple[Any, Input, Moment]]:
        async with reader.read(self._topic, partition, start, end) as batches:
            async for records in batches:
                for record in records:
                    for event, received in valid_inputs(record, self._topic_id, partition):
                        yield record, event, received


async def _progress(reader: RangeReader, topic: str, partition: int) -> Progress | None:
    """Each transaction ends with the progress, so only the changelog's tail need be read."""
    first, end = await reader.start_of(topic, partition), await reader.end_of(topic, partition)
    tail, window = Snapshot(), _FIRST_WINDOW
    while tail.progress is None and end > first:
        start = max(first, end - window)
        async with reader.read(topic, partition, start, end) as batches:
            async for records in batches:
                tail.add(records)
        end, window = start, 2 * window
    return tail.progress
