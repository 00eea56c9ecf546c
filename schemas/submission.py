"""A submission: one attempt by one student at one question."""

import secrets
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct

from mastery.schemas import limits
from mastery.schemas.errors import InputError

DEFAULT_COURSE = "default"

# JSON may spell an id as an integer and a default as null. Neither outlives __post_init__,
# so the type checker is told what the rest of the code will see.
if TYPE_CHECKING:
    Id = str
    CourseId = str
    Flag = bool
    Revision = int
    Skills = tuple[str, ...]
else:
    Id = Annotated[str, Meta(min_length=1, max_length=limits.ID_CHARACTERS)] | int
    CourseId = Id | None
    Flag = bool | None
    Revision = Annotated[int, Meta(ge=0, le=limits.LARGEST_COUNT)] | None
    Skills = Annotated[tuple[Id, ...], Meta(max_length=limits.SKILLS_ON_A_QUESTION)] | None

Count = Annotated[int, Meta(ge=0, le=limits.LARGEST_COUNT)]

# A null outcome is an ungraded submission, while no outcome field at all is a misspelling.
_ABSENT: Any = UNSET
_OPTIONAL_IDS = ("question", "event_id", "group", "assignment", "period")


class Submission(Struct, kw_only=True, omit_defaults=True, gc=False):
    """One attempt by one student at one question."""

    student: Id
    question: Id | None = None
    course: CourseId = DEFAULT_COURSE
    event_id: Id | None = None
    timestamp: Annotated[datetime, Meta(tz=True)] | None = None
    correct: bool | None = _ABSENT
    score: Annotated[float, Meta(ge=0, le=1)] | None = _ABSENT
    tests_passed: Count | None = _ABSENT
    tests_total: Count | None = _ABSENT
    assisted: Flag = False
    skills: Skills = ()
    revision: Revision = 0
    void: Flag = False
    group: Id | None = None
    assignment: Id | None = None
    period: Id | None = None
    type: Literal["submission"] | None = None

    def __post_init__(self) -> None:
        # This runs for every record that a worker reads, so the usual case takes few steps.
        if not (
            self.student.__class__
            is self.question.__class__
            is self.course.__class__
            is self.event_id.__class__
            is str
            and (self.group is None or self.group.__class__ is str)
            and (self.assignment is None or self.assignment.__class__ is str)
            and (self.period is None or self.period.__class__ is str)
        ):
            self._settle_ids()
        tags = self.skills
        if tags != () and not (
            tags.__class__ is tuple and len(tags) == 1 and tags[0].__class__ is str
        ):
            self.skills = tuple({as_text(tag, "skills"): None for tag in tags or ()})
        if self.assisted is None or self.void is None or self.revision is None:
            self.assisted, self.void = self.assisted or False, self.void or False
            self.revision = self.revision or 0
        self._settle_outcome()

    def _settle_ids(self) -> None:
        self.student = as_text(self.student, "student")
        self.course = DEFAULT_COURSE if self.course is None else as_text(self.course, "course")
        for field in _OPTIONAL_IDS:
            value = getattr(self, field)
            if value is not None and value.__class__ is not str:
                setattr(self, field, as_text(value, field))
        if self.question is None and not self.void:
            raise InputError("question: missing")
        if self.event_id is None and (self.void or self.revision):
            raise InputError("event_id: missing, and a void or a revision must say which one")

    def _settle_outcome(self) -> None:
        passed, total = self.tests_passed, self.tests_total
        if passed is _ABSENT:
            if self.correct is self.score is _ABSENT and not self.void:
                raise InputError("no outcome: give correct, score, or tests_passed and tests_total")
            self.tests_passed = None
        elif passed is not None:
            if total is _ABSENT:
                raise InputError("tests_total: missing, though tests_passed is given")
            if total is not None and passed > total:
                raise InputError(f"tests_passed: {passed} is above tests_total ({total})")
        if total is _ABSENT:
            self.tests_total = None
        if self.correct is _ABSENT:
            self.correct = None
        if self.score is _ABSENT:
            self.score = None


def new_event_id() -> str:
    """Make up the id of a submission that has none."""
    return secrets.token_hex(16)


def as_text(value: Any, field: str) -> str:
    """Read an id: text stays as it is, and an integer becomes its digits."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InputError(f"{field}: expected text or an integer, got {value!r}")
    digits = str(value)
    if len(digits) > limits.ID_CHARACTERS:
        raise InputError(f"{field}: longer than {limits.ID_CHARACTERS} characters")
    return digits
