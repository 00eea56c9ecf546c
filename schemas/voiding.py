"""A void that names no student, as an xAPI voiding statement does not."""

from typing import Any, Literal

from msgspec import Struct

from mastery.schemas.errors import InputError
from mastery.schemas.submission import DEFAULT_COURSE, CourseId, Id, Submission, as_text


class Voiding(Struct, kw_only=True, omit_defaults=True):
    """Withdraws whoever's submission has this id. Only for ids that are unique in the course."""

    type: Literal["void"]
    event_id: Id
    course: CourseId = DEFAULT_COURSE
    student: Any = None

    def __post_init__(self) -> None:
        # Ignoring the field would withdraw other students' submissions of the same id.
        if self.student is not None:
            raise InputError('student: to void one student\'s submission, give "void": true')
        self.event_id = as_text(self.event_id, "event_id")
        self.course = DEFAULT_COURSE if self.course is None else as_text(self.course, "course")


def void_of(course: str, student: str, event_id: str) -> Submission:
    """Return the void that a `Voiding` comes to, once its student is known."""
    return Submission(course=course, student=student, event_id=event_id, void=True)
