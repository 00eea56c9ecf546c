"""What the demo has learned from the mastery events, as any consumer of them could."""

from collections import Counter, deque
from typing import NamedTuple

from mastery.schemas import Deleted, MasteryEvent
from mastery.schemas.mastery_event import Update

_RECENT_CHANGES = 5


class Tally(NamedTuple):
    """How many students have practised a skill, and how many of them have mastered it."""

    skill: str
    students: int
    mastered: int

    @property
    def share(self) -> float:
        return self.mastered / self.students


class Board:
    """The last event of each skill and student, with running totals."""

    def __init__(self) -> None:
        self.latest: dict[str, dict[str, MasteryEvent]] = {}
        self.events = 0
        self.changes: Counter[str] = Counter()
        self.recent: deque[MasteryEvent] = deque(maxlen=_RECENT_CHANGES)
        self._mastered: Counter[str] = Counter()

    def add(self, updates: list[Update]) -> None:
        self.events += len(updates)
        for update in updates:
            students = self.latest.setdefault(update.skill, {})
            if before := students.pop(update.student, None):
                self._mastered[update.skill] -= before.mastered
            if isinstance(update, Deleted):
                continue
            students[update.student] = update
            self._mastered[update.skill] += update.mastered
            if update.change:
                self.changes[update.change] += 1
                self.recent.append(update)

    def tallies(self, most: int | None = None) -> list[Tally]:
        """Return the skills, or the most practised of them, in the order in which they came up."""
        practised = {skill: len(students) for skill, students in self.latest.items() if students}
        shown = {skill for skill, _ in Counter(practised).most_common(most)}
        return [
            Tally(skill, students, self._mastered[skill])
            for skill, students in practised.items()
            if skill in shown
        ]
