"""What the mastery topic holds: a student's state in one skill, or the news that it is gone."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

GENERAL_SKILL = "(general)"
STATE_FIELDS = ("responses", "ema", "streak", "nccr", "bkt", "mastered", "first_mastered_at")

Change = Literal["gained", "lost"]
Cause = Literal["submission", "correction", "model"]


class Key(Struct, frozen=True, gc=False):
    """The key of a record on the mastery topic."""

    course: str
    student: str
    skill: str


class Deleted(Struct, frozen=True, gc=False):
    """A tombstone: the skill was erased, voided to nothing, or retired by a new model."""

    course: str
    student: str
    skill: str
    deleted: Literal[True] = True


class MasteryEvent(Struct, frozen=True, gc=False):
    """A student's state in one skill, and what changed it. The last one for a key is the truth."""

    course: str
    student: str
    skill: str
    group: str | None
    responses: int
    ema: float
    streak: int
    nccr: bool
    bkt: float
    mastered: bool
    first_mastered_at: datetime | None
    change: Change | None
    model: int
    sequence: int
    cause: Cause
    event_id: str | None
    question: str | None
    timestamp: datetime | None
    correct: bool | None
    expected: float | None


Update = MasteryEvent | Deleted
