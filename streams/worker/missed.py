"""Wins back the submissions that a late erasure or restoration has cost, though they count.

An erased student's bytes are not kept, so they are read from the submissions topic again.
"""

from collections.abc import AsyncGenerator, Mapping
from typing import NamedTuple

from mastery.schemas import Submission
from mastery.schemas.placement import placement
from mastery.streams.erasure_order import ErasureOrder, Timeline, kept_by, subjects_of
from mastery.streams.history.format import DecidedKey
from mastery.streams.range_reader import RangeReader
from mastery.streams.records import Moment, Outgoing, forward, valid_inputs
from mastery.streams.topics import Layout


class Missed(NamedTuple):
    """Submissions received after `since` may be missing, if they lie before `offset`.

    That is where the late decision took effect, and `was_kept` is the rule until then.
    """

    since: Moment
    offset: int
    was_kept: Timeline


async def missed_submissions(
    reader: RangeReader,
    place: tuple[str, int],
    layout: Layout,
    order: ErasureOrder,
    missed: Mapping[DecidedKey, list[Missed]],
) -> AsyncGenerator[list[Outgoing], None]:
    """Yield forwards, a batch at a time, that bring those submissions to this partition again."""
    partition, spans = place[1], [span for own in missed.values() for span in own]

    def is_missing(submission: Submission, received: Moment, offset: int) -> bool:
        return (
            any(
                offset < span.offset and not kept_by(span.was_kept, submission.course, received)
                for subject in subjects_of(submission.student, submission.course)
                for span in missed.get(subject, ())
            )
            and order.keeps(submission.student, submission.course, received)
            and placement(submission.student) % layout.partitions == partition
        )

    start = await reader.offset_at(*place, min(span.since for span in spans).milliseconds)
    async with reader.read(*place, start, max(span.offset for span in spans)) as batches:
        async for records in batches:
            yield [
                forward(event, received)
                for record in records
                for event, received in valid_inputs(record, layout.submissions_id, partition)
                if isinstance(event, Submission) and is_missing(event, received, record.offset)
            ]
