"""What one transaction writes."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from mastery.schemas.mastery_event import Update
from mastery.streams.records import Destination, Outgoing
from mastery.streams.worker.late_restorations import LateRestoration


@dataclass
class Output:
    """A partition's records and next input offset, with what to count once they have committed."""

    offset: int
    records: defaultdict[Destination, list[Outgoing]] = field(
        default_factory=lambda: defaultdict(list)
    )
    counts: Counter[str] = field(default_factory=Counter)
    updates: list[Update] = field(default_factory=list)
    late_restorations: list[LateRestoration] = field(default_factory=list)
    # When Kafka received the oldest input, in seconds since 1970.
    received: float | None = None
