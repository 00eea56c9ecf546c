"""Who and what has been erased. A student is known here by a hash alone."""

from mastery.schemas import CourseErasure, Erasure, InputError
from mastery.schemas.erasure import is_restoration, student_hash


class Erasures:
    """The students and courses whose submissions are dropped."""

    def __init__(self) -> None:
        self.courses: set[str] = set()
        # None stands for every course.
        self.students: dict[str, set[str | None]] = {}
        # For each course, the event ids that were voided with no student named.
        self.voided: dict[str, set[str]] = {}

    def covers(self, student: str, course: str) -> bool:
        """Whether this student's submissions to this course are dropped."""
        if course in self.courses:
            return True
        erased_from = self.students.get(student_hash(student)) if self.students else None
        return erased_from is not None and (None in erased_from or course in erased_from)

    def add(self, other: "Erasures") -> None:
        """Take in another partition's."""
        self.courses |= other.courses
        self.students |= other.students
        for course, event_ids in other.voided.items():
            self.voided.setdefault(course, set()).update(event_ids)

    def note(self, erasure: Erasure | CourseErasure) -> None:
        """Note an erasure of either kind, or lift one."""
        if isinstance(erasure, CourseErasure):
            self.apply_to_course(erasure)
        else:
            self.apply(erasure)

    def apply_to_course(self, erasure: CourseErasure) -> bool:
        """Note a course's erasure or lift it, and return whether the course is now erased."""
        self.courses.discard(erasure.course)
        if not is_restoration(erasure):
            self.courses.add(erasure.course)
        return erasure.course in self.courses

    def apply(self, erasure: Erasure) -> set[str | None]:
        """Note an erasure or lift one, and return the courses that the student is erased from."""
        erased_from = set(self.students.get(erasure.digest, ()))
        if not is_restoration(erasure):
            erased_from.add(erasure.course)
        elif erasure.course is None:
            erased_from.clear()
        elif None in erased_from:
            raise InputError("course: the student is erased from every course; restore with none")
        else:
            erased_from.discard(erasure.course)
        self.students[erasure.digest] = erased_from
        if not erased_from:
            del self.students[erasure.digest]
        return erased_from
