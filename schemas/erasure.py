"""The events that erase a student or a course, and that let them back in."""

import hashlib
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

from mastery.schemas.errors import InputError
from mastery.schemas.placement import placement
from mastery.schemas.submission import Id, as_text

# No limit refuses an erasure, so this id has no greatest length.
if TYPE_CHECKING:
    AnyId = str
else:
    AnyId = Annotated[str, Meta(min_length=1)] | int

# A backup says `erased`, which is no new decision: see `is_from_a_backup`.
ErasureType = Literal["erase", "restore", "erased"]
CourseErasureType = Literal["erase_course", "restore_course", "erased_course"]

_PLACEMENT_DIGITS = 8


class Erasure(Struct, kw_only=True, omit_defaults=True):
    """Erases a student, from one course if it names one, or lets them back in."""

    type: ErasureType
    student: AnyId | None = None
    student_hash: Annotated[str, Meta(pattern=r"^[0-9a-f]{72}$")] | None = None
    course: Id | None = None

    def __post_init__(self) -> None:
        if self.course is not None:
            self.course = as_text(self.course, "course")
        if self.student is not None:
            self.student = as_text(self.student, "student")
        elif self.student_hash is None:
            raise InputError("student: missing")

    @property
    def digest(self) -> str:
        """The hash that stands for the student once their id is gone."""
        return student_hash(self.student) if self.student else str(self.student_hash)

    @property
    def placement(self) -> int:
        """The student's placement, whether the event names them or only their hash."""
        return int(self.digest[:_PLACEMENT_DIGITS], 16)


class CourseErasure(Struct, kw_only=True):
    """Erases a whole course, or lets its submissions back in."""

    # A type of its own, so that an erasure that lost its student cannot take a course with it.
    type: CourseErasureType
    course: Id

    def __post_init__(self) -> None:
        self.course = as_text(self.course, "course")


def is_restoration(event: Erasure | CourseErasure) -> bool:
    """Whether the event lifts an erasure. Any other erases."""
    return event.type in ("restore", "restore_course")


def is_from_a_backup(event: Erasure | CourseErasure) -> bool:
    """Whether the event only records an old erasure, which must not undo a later restoration."""
    return event.type in ("erased", "erased_course")


def student_hash(student: str) -> str:
    """Hash an id. The placement leads, so that a backup can move to any number of partitions."""
    digest = hashlib.sha256(student.encode()).hexdigest()
    return f"{placement(student):0{_PLACEMENT_DIGITS}x}{digest}"
