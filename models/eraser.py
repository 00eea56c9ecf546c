"""Removes students and courses from a tracker."""

from mastery.models.course import Course
from mastery.models.erasures import Erasures
from mastery.models.journal import Journal
from mastery.schemas import CourseErasure, Erasure
from mastery.schemas.erasure import is_restoration, student_hash
from mastery.schemas.mastery_event import Update


class Eraser:
    """Carries out erasures and restorations on a tracker's courses."""

    def __init__(self, courses: dict[str, Course], journal: Journal) -> None:
        self._courses, self._journal = courses, journal
        self._students_by_hash: dict[str, str] = {}
        # For each course, how many of its students are in that.
        self._hashed: dict[str, int] = {}

    def apply(self, event: Erasure | CourseErasure, erasures: Erasures) -> list[Update]:
        """Note the event in `erasures`, remove what it covers, and return the tombstones."""
        if isinstance(event, CourseErasure):
            self._journal.course_erased(event.course, erasures.apply_to_course(event))
            return [] if is_restoration(event) else self._erase_course(event.course)
        self._journal.student_erased(event.digest, erasures.apply(event))
        return [] if is_restoration(event) else self._erase_student(event)

    def _erase_student(self, erasure: Erasure) -> list[Update]:
        student = erasure.student or self._student_with_hash(erasure.digest)
        tombstones: list[Update] = []
        for course in self._courses.values():
            if student in course.students and erasure.course in (None, course.name):
                tombstones += course.erase(student)
                self._journal.removed(course.name, student)
        if not any(student in course.students for course in self._courses.values()):
            self._students_by_hash.pop(erasure.digest, None)
        return tombstones

    def _erase_course(self, name: str) -> list[Update]:
        self._students_by_hash, self._hashed = {}, {}
        course = self._courses.pop(name, None)
        if course is None:
            return []
        for student in course.students:
            self._journal.removed(name, student)
        return course.tombstones(course.students.values())

    def _student_with_hash(self, digest: str) -> str:
        """Only a backup names students by their hash, so they are hashed when one is read."""
        for course in self._courses.values():
            unhashed = filter(None, course.students.names[self._hashed.get(course.name, 0) :])
            self._students_by_hash.update((student_hash(name), name) for name in unhashed)
            self._hashed[course.name] = len(course.students.names)
        return self._students_by_hash.get(digest, "")
