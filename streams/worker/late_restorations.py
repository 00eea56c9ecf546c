"""Wins back the submissions that were sent after a restoration, but got here before it.

An erased student's bytes are not kept, so they are read from the submissions topic again.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mastery.schemas import CourseErasure, Erasure, Submission
from mastery.schemas.erasure import student_hash
from mastery.schemas.placement import placement
from mastery.streams.range_reader import RangeReader
from mastery.streams.records import Outgoing, first_received, forward, valid_inputs
from mastery.streams.topics import Layout


class LateRestoration(NamedTuple):
    """Whom it concerns, when Kafka received it, and the offset at which it took effect here."""

    event: Erasure | CourseErasure
    received: int
    offset: int

    def missed(self, submission: Submission, received: int, offset: int) -> bool:
        """Whether this submission should have found the erasure lifted, and did not."""
        event = self.event
        return (
            received >= self.received
            and offset < self.offset
            and event.course in (None, submission.course)
            and (not isinstance(event, Erasure) or event.digest == student_hash(submission.student))
        )


async def missed_submissions(
    reader: RangeReader,
    topic: str,
    layout: Layout,
    partition: int,
    restorations: Sequence[LateRestoration],
) -> list[Outgoing]:
    """Return forwards that bring those submissions to this partition once more."""
    start = await reader.offset_at(topic, partition, min(late.received for late in restorations))
    forwards = []
    async with reader.read(topic, partition, start, restorations[-1].offset) as batches:
        async for records in batches:
            for record in records:
                received = first_received(record.headers) or record.timestamp
                forwards += [
                    forward(event, received)
                    for event in valid_inputs(record, layout.submissions_id, partition)
                    if isinstance(event, Submission)
                    and any(late.missed(event, received, record.offset) for late in restorations)
                    and placement(event.student) % layout.partitions == partition
                ]
    return forwards
