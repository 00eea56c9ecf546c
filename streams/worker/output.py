"""What one transaction writes."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from mastery.schemas.mastery_event import Update
from mastery.streams.history.format import DecidedKey
from mastery.streams.records import Destination, Outgoing
from mastery.streams.worker.missed import Missed


@dataclass
class Output:
    """A partition's records and next input offset, with what to count once they have committed."""

    offset: int
    records: defaultdict[Destination, list[Outgoing]] = field(
        default_factory=lambda: defaultdict(list)
    )
    counts: Counter[str] = field(default_factory=Counter)
    updates: list[Update] = field(default_factory=list)
    # By student or course. These must be found and forwarded before the commit.
    missed: dict[DecidedKey, list[Missed]] = field(default_factory=dict)
    # When Kafka received the oldest input, in seconds since 1970.
    received: float | None = None
