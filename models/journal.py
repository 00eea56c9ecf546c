"""How a tracker tells its owner what must be stored for the tracker to be built again."""

from collections.abc import Iterable

from mastery.schemas import Submission


class Journal:
    """Hears of every lasting change, in order. This one keeps nothing."""

    def accepted(self, course: str, submissions: Iterable[Submission], model: int) -> None:
        """Submissions joined their students' histories, which are now under this model version."""

    def recomputed(self, course: str, students: Iterable[str], model: int) -> None:
        """Students' mastery was published under this model version."""

    def removed(self, course: str, student: str) -> None:
        """A student's history is gone."""

    def student_erased(self, digest: str, courses: set[str | None]) -> None:
        """The courses from which a student is erased have changed."""

    def course_erased(self, course: str, erased: bool) -> None:
        """A course was erased or restored."""

    def voided(self, course: str, event_id: str) -> None:
        """An event id was voided, whoever has it or comes to have it."""
