"""The times that a submission may have. A void's time is never checked."""

from datetime import UTC, datetime, timedelta

from mastery.schemas import limits
from mastery.schemas.submission import Submission

TOO_EARLY = f"timestamp: before {limits.EARLIEST_TIME.year}; leave out an unknown time"
TOO_FAR_AHEAD = (
    f"timestamp: more than {limits.TIME_AHEAD // timedelta(hours=1)} hours in the future; "
    "is the sender's clock wrong?"
)


def allowed_times() -> tuple[datetime, datetime]:
    """Return the earliest and the latest time that a submission may have now."""
    return limits.EARLIEST_TIME, datetime.now(UTC) + limits.TIME_AHEAD


def untimely(event: object) -> str | None:
    """Return why a tracker would reject an input for its time, if it would."""
    if not isinstance(event, Submission) or event.void or event.timestamp is None:
        return None
    earliest, latest = allowed_times()
    if event.timestamp < earliest:
        return TOO_EARLY
    return TOO_FAR_AHEAD if event.timestamp > latest else None
