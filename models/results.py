"""What became of a batch of inputs."""

from collections.abc import Sequence
from typing import NamedTuple

from mastery.models.kernels import layout
from mastery.schemas import clock, limits
from mastery.schemas.mastery_event import Update

RESULTS = ("applied", "ungraded", "duplicate", "erased", "rejected")

_REASONS = {
    layout.CONFLICT: "event_id: conflict: this id and revision came before with another question "
    "or outcome. A correction needs a higher revision",
    layout.HISTORY_FULL: f"student: already has {limits.HISTORY_OF_A_STUDENT:,} submissions in "
    "this course, which is the limit",
    layout.TOO_EARLY: clock.TOO_EARLY,
    layout.TOO_FAR_AHEAD: clock.TOO_FAR_AHEAD,
}


class Rejected(NamedTuple):
    """An input that was refused: its position in the batch, and why."""

    position: int
    reason: str


class Applied:
    """The updates that a batch gave, how many inputs met each result, and the rejections."""

    __slots__ = ("counts", "rejected", "updates")

    def __init__(self) -> None:
        self.updates: list[Update] = []
        self.counts = dict.fromkeys(RESULTS, 0)
        self.rejected: list[Rejected] = []

    def reject(self, position: int, reason: str) -> None:
        """Refuse one input."""
        self.counts["rejected"] += 1
        self.rejected.append(Rejected(position, reason))

    def count(self, codes: list[int], positions: Sequence[int]) -> None:
        """Add the kernels' results for the inputs at these positions."""
        counts, applied = self.counts, codes.count(layout.APPLIED)
        counts["applied"] += applied
        if applied == len(codes):
            return
        for position, code in zip(positions, codes, strict=True):
            if code in _REASONS:
                self.reject(position, _REASONS[code])
            elif code != layout.APPLIED:
                counts[RESULTS[code]] += 1

    def add(self, other: "Applied", start: int) -> None:
        """Add the results of a later batch, whose first input is at position `start`."""
        for result, count in other.counts.items():
            self.counts[result] += count
        self.rejected += [Rejected(start + at, reason) for at, reason in other.rejected]
