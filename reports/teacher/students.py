"""What a student's page shows."""

from msgspec import Struct

from mastery.models.advice import Explanation
from mastery.models.course import Course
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
    held = tracker.courses[course]
    return explained(held, student, explain(StudentCopy(held, student), skill, MOST_STEPS))


def explained(course: Course, student: str, skills: list[Explanation]) -> StudentView:
    """Put a student's explanations with the rest of what their page shows."""
    stuck = [why.skill for why in skills if is_stuck(why.responses, why.bkt, why.ema, why.mastered)]
    rules, version = Rules.of(course.binding.model), course.binding.version
    return StudentView(
        course.name, student, group_of(course, student), version, rules, stuck, skills
    )
