"""A class's figures, in a form that is quick to make, to join and to send."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import numpy as np
from msgspec import Struct

from mastery.models.course import Course
from mastery.models.kernels.layout import NONE, Array
from mastery.models.model import Model, Verdict
from mastery.models.rounding import rounded_down

# Stuck: after this many responses, both BKT and the EMA are still under this level. Either alone
# would flag a student for a couple of slips, or for a slow start.
STUCK_RESPONSES, STUCK_UNDER = 6, 0.5

_DECIMALS = 6
_CELLS_IN_A_STEP = 400

Row = TypeVar("Row")


class Standing(Struct, array_like=True, gc=False):
    """A student's state in one skill: responses, bkt, ema, streak, mastered and stuck."""

    responses: int
    bkt: float
    ema: float
    streak: int
    mastered: bool
    stuck: bool


class StudentRow(Struct, gc=False):
    """A student's standing in each skill that they have practised."""

    student: str
    group: str | None
    skills: dict[str, Standing]


class Rules(Struct):
    """What mastered and stuck mean in a course. `mastery_at` is a streak if the verdict is nccr."""

    verdict: Verdict
    mastery_at: float
    stuck_responses: int = STUCK_RESPONSES
    stuck_under: float = STUCK_UNDER

    @classmethod
    def of(cls, model: Model) -> "Rules":
        policy = model.policy
        by_streak = policy.verdict == "nccr"
        return cls(policy.verdict, policy.nccr_streak if by_streak else policy.mastery_at)


class ClassView(Struct, Generic[Row]):
    """A class. While it is `recomputing`, some students are still on the model before."""

    course: str
    group: str | None
    model: int
    rules: Rules
    recomputing: bool
    students: list[Row]


class Roll(Struct):
    """How many students a course has, in all and in each class."""

    students: int
    groups: dict[str, int]

    def add(self, other: "Roll") -> None:
        self.students += other.students
        self.groups = dict(Counter(self.groups) + Counter(other.groups))


class Courses(Struct):
    """The courses that have students."""

    courses: dict[str, Roll]


def is_stuck(responses: Any, bkt: Any, ema: Any, mastered: Any) -> Any:
    """Judge one state, or arrays of them."""
    low = (bkt < STUCK_UNDER) & (ema < STUCK_UNDER)
    return low & (responses >= STUCK_RESPONSES) & np.logical_not(mastered)


def members(course: Course, group: str | None) -> Array:
    """Return the numbers of the students who have a response: in a class, or in the course."""
    state = course.storage.state
    chosen = state.students["first_cell"] != NONE
    if group is not None:
        chosen &= state.students["group"] == course.catalog.groups.get(group, NONE - 1)
    # Voids can empty a cell. The first nearly always settles it, which spares reading the rest.
    students = np.flatnonzero(chosen)
    doubtful = students[state.cells["responses"][state.students["first_cell"][students]] == 0]
    events = course.report(doubtful)
    chosen[doubtful] = False
    chosen[events["student"][events["responses"] > 0]] = True
    return np.flatnonzero(chosen)


def group_of(course: Course, student: str) -> str | None:
    """Return the class of one of the course's students."""
    group = int(course.storage.state.students[course.students[student]]["group"])
    return None if group == NONE else course.catalog.groups.names[group]


def roll(course: Course, group: str | None) -> Roll:
    """Count a course's students, or those of one class."""
    groups = course.storage.state.students["group"][members(course, group)]
    numbers, counts = np.unique(groups[groups != NONE], return_counts=True)
    names = map(course.catalog.groups.names.__getitem__, numbers.tolist())
    return Roll(len(groups), dict(zip(names, counts.tolist(), strict=True)))


def student_rows(course: Course, students: Array) -> Iterator[list[StudentRow]]:
    """Yield rows under a millisecond's work at a time. The course may change between steps."""
    start, step = 0, 16
    while start < len(students):
        events = course.report(students[start : start + step])
        yield _rows(course, events[events["responses"] > 0])
        start += step
        step = max(min(step * _CELLS_IN_A_STEP // max(len(events), 1), 4 * step), 1)


def _rows(course: Course, events: Array) -> list[StudentRow]:
    mastered, responses = events["mastered"], events["responses"]
    stuck = is_stuck(responses, events["bkt"], events["ema"], mastered)
    bkt, ema = (rounded_down(events[name], _DECIMALS) for name in ("bkt", "ema"))
    columns = (responses, bkt, ema, events["streak"], mastered, stuck)
    standings = list(map(Standing, *(column.tolist() for column in columns)))
    skills = list(map(course.catalog.skills.names.__getitem__, events["skill"].tolist()))
    starts = np.flatnonzero(np.diff(events["student"], prepend=NONE)).tolist()
    students, groups = course.students.names, course.catalog.groups.names
    return [
        StudentRow(
            students[student],
            None if group == NONE else groups[group],
            dict(zip(skills[start:end], standings[start:end], strict=True)),
        )
        for (student, group), start, end in zip(
            events[["student", "group"]][starts].tolist(),
            starts,
            [*starts[1:], len(events)],
            strict=False,
        )
    ]
