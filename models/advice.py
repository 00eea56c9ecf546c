"""What the tracker can tell of one student: why they stand where they do, and what to try next."""

from datetime import datetime

from msgspec import Struct

# What is recommended unless the caller says otherwise: see `Tracker.recommend`.
COUNT, TARGET, RECENT = 5, 0.7, 10


class Step(Struct, frozen=True):
    """One response, the three scores after it, and how far it moved each.

    `score` is the share of the marks, which under `average` is the mean over the `attempts`.
    """

    question: str
    timestamp: datetime | None
    correct: bool
    score: float
    attempts: int
    ema: float
    streak: int
    bkt: float
    mastered: bool
    ema_change: float
    streak_change: int
    bkt_change: float


class Explanation(Struct, frozen=True, kw_only=True):
    """A student's state in one skill, and the responses that led to it from BKT's `prior`.

    `rights_to_mastery` is how many right responses in a row, to questions with the skill's usual
    rates, would give mastery: 0 if it is mastered, and None if no number would. `steps` are the
    latest of the `responses`: all of them, unless a long history was cut short.
    """

    skill: str
    responses: int
    mastered: bool
    ema: float
    streak: int
    nccr: bool
    bkt: float
    prior: float
    rights_to_mastery: int | None
    reason: str
    steps: list[Step]


class WeakSkill(Struct, frozen=True, kw_only=True):
    """A skill that the student has practised and not mastered."""

    skill: str
    responses: int
    ema: float
    streak: int
    bkt: float
    rights_to_mastery: int | None
    reason: str


class NextQuestion(Struct, frozen=True, kw_only=True):
    """A question to try, its weakest unmastered skill, and the chance of getting it right."""

    question: str
    skill: str
    expected: float
    reason: str


class Recommendations(Struct, frozen=True, kw_only=True):
    """Both lists have the best first. `unknown` has the candidates that the course has not met."""

    course: str
    student: str
    model: int
    target: float
    weakest: list[WeakSkill]
    questions: list[NextQuestion]
    unknown: list[str]
