"""What a student's page shows."""

from msgspec import Struct

from mastery.models.advice import Explanation
from mastery.models.explaining import explain
from mastery.models.student_copy import StudentCopy
from mastery.models.tracker import Tracker
from mastery.reports.teacher.classes import Rules, group_of, is_stuck

# A worker tracks nothing while it lists them.
MOST_STEPS = 4000


class StudentView(Struct):
    """The reasons for a student's state in each skill, and the skills on which they are stuck."""

    course: str
    student: str
    group: str | None
    model: int
    rules: Rules
    stuck: list[str]
    skills: list[Explanation]


def student_view(
    tracker: Tracker, course: str, student: str, skill: str | None = None
) -> StudentView:
    """Explain one of a course's students: in one skill, or in all that they have practised."""
    model, version = tracker.model(course)
    skills = explain(StudentCopy(tracker.courses[course], student), skill, MOST_STEPS)
    stuck = [why.skill for why in skills if is_stuck(why.responses, why.bkt, why.ema, why.mastered)]
    group = group_of(tracker.courses[course], student)
    return StudentView(course, student, group, version, Rules.of(model), stuck, skills)
