"""The tracker: mastery as a function of each student's submissions and the current model."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from mastery.models.advice import COUNT, RECENT, TARGET, Explanation, Recommendations
from mastery.models.catalog import Catalog
from mastery.models.course import Course
from mastery.models.eraser import Eraser
from mastery.models.erasures import Erasures
from mastery.models.journal import Journal
from mastery.models.kernels.layout import NONE, UNGRADED, Array
from mastery.models.model import Model
from mastery.models.results import Applied
from mastery.schemas import CourseErasure, Erasure, InputError, MasteryEvent, Submission, limits
from mastery.schemas.decoding import Input, validated
from mastery.schemas.mastery_event import Update
from mastery.schemas.submission import DEFAULT_COURSE, new_event_id
from mastery.schemas.voiding import Voiding, void_of

if TYPE_CHECKING:
    import pandas as pd

NO_MODEL = Model()
_TOO_MANY_COURSES = f"course: there are already {limits.COURSES:,} courses, which is the limit"


class Tracker:
    """Tracks each student's EMA, N-CCR and BKT state in each skill. Not for several threads.

    >>> tracker = Tracker()
    >>> [event] = tracker.update({"student": "s1", "question": "q1", "correct": True})
    >>> event.skill, round(event.bkt, 6), event.expected
    ('(general)', 0.726829, 0.41)
    """

    def __init__(
        self,
        *models: Model,
        journal: Journal | None = None,
        catalogs: defaultdict[str, Catalog] | None = None,
    ) -> None:
        """Start empty, with a model for each course that has one."""
        self.courses: dict[str, Course] = {}
        self.erasures = Erasures()
        self._models: dict[str, tuple[Model, int]] = {}
        self._journal = journal or Journal()
        self._catalogs = defaultdict(Catalog) if catalogs is None else catalogs
        self._stale: set[str] = set()
        self._eraser = Eraser(self.courses, self._journal)
        for model in models:
            self.set_model(model)

    def update(self, event: Input | Mapping[str, Any]) -> list[Update]:
        """Take one submission or erasure and return what changed. A refusal raises InputError."""
        applied = self.apply_valid([validated(event)])
        if applied.rejected:
            raise InputError(applied.rejected[0].reason)
        return applied.updates

    def apply(self, events: Iterable[Input | Mapping[str, Any]]) -> Applied:
        """Take a batch. A malformed event raises InputError before anything is applied."""
        return self.apply_valid([validated(event) for event in events])

    def apply_log(
        self, log: "pd.DataFrame", on_updates: Callable[[list[Update]], object] | None = None
    ) -> Applied:
        """Take a log's rows. Updates are made only for `on_updates`, which gets them in batches."""
        from mastery.models.frames import apply_log

        return apply_log(self, log, on_updates)

    def set_model(self, model: Model) -> list[Update]:
        """Give the model's course its next version, and return every student's new mastery."""
        self.adopt(model.checked(), self.model(model.course)[1] + 1)
        return self.recompute()

    def mastery(self, student: str, course: str = DEFAULT_COURSE) -> dict[str, MasteryEvent]:
        """Return a student's state in each skill that they have practised."""
        held = self.courses.get(course)
        if held is None or student not in held.students:
            return {}
        events = held.updates(held.report([held.students[student]]))
        return {event.skill: event for event in events if isinstance(event, MasteryEvent)}

    def explain(
        self, student: str, course: str = DEFAULT_COURSE, *, skill: str | None = None
    ) -> list[Explanation]:
        """Explain each skill that a student has practised, or one, under the current model."""
        from mastery.models.explaining import explain
        from mastery.models.student_copy import StudentCopy

        return explain(StudentCopy(self._course_to_read(course), student), skill)

    def recommend(
        self,
        student: str,
        course: str = DEFAULT_COURSE,
        *,
        count: int = COUNT,
        target: float = TARGET,
        candidates: Iterable[str] | None = None,
        recent: int = RECENT,
        at: datetime | None = None,
    ) -> Recommendations:
        """Return up to `count` weak skills and questions for a student, who may be a new one.

        The questions practise an unmastered skill, and their chance of success, now or `at` a given
        time, is nearest the `target`. Those solved in the last `recent` responses are left out.
        """
        from mastery.models.recommending import recommend

        return recommend(
            self._course_to_read(course),
            student,
            count=count,
            target=target,
            candidates=candidates,
            recent=recent,
            time=at.timestamp() if at else time.time(),
        )

    def table(self) -> "pd.DataFrame":
        """Return one row for each course, student and skill."""
        from mastery.models.frames import mastery_table

        return mastery_table(self)

    def model(self, course: str = DEFAULT_COURSE) -> tuple[Model, int]:
        """Return a course's model and its version, which is 0 until it has one."""
        return self._models.get(course, (NO_MODEL, 0))

    # What follows is for the worker, which decodes its own input and recomputes in the background.

    def apply_valid(self, events: Sequence[Input]) -> Applied:
        """Take a batch of events that are known to be well formed."""
        applied = Applied()
        runs: dict[str, list[int]] = {}
        voidings: list[Voiding] = []
        for position, event in enumerate(events):
            if isinstance(event, Submission):
                if event.event_id is None:
                    event.event_id = new_event_id()
                if event.course in runs:
                    runs[event.course].append(position)
                else:
                    runs[event.course] = [position]
            elif isinstance(event, Voiding):
                voidings.append(event)
            else:
                self._apply_runs(runs, events, applied)
                runs = {}
                self._apply_erasure(event, position, applied)
        if voidings:
            self._apply_voidings(voidings, applied)
        self._apply_runs(runs, events, applied)
        return applied

    def adopt(self, model: Model, version: int) -> None:
        """Switch models. A student is recomputed when they next submit, or by `recompute`."""
        self._models[model.course] = (model, version)
        if model.course in self.courses:
            self.courses[model.course].bind(model, version)
            self._stale.add(model.course)

    @property
    def is_stale(self) -> bool:
        """Whether some student may still be on an earlier model."""
        return bool(self._stale)

    def recompute(self, most_submissions: int | None = None) -> list[Update]:
        """Bring students to the current model: all, or those who hold about so many submissions."""
        updates: list[Update] = []
        for name in sorted(self._stale):
            course = self.courses[name]
            stale = students = course.stale()
            if most_submissions is not None:
                held = np.cumsum(course.storage.state.students["rows"][stale])
                students = stale[: np.searchsorted(held, most_submissions) + 1]
            self._recompute(course, students, updates)
            if len(students) == len(stale):
                self._stale.remove(name)
            if most_submissions is not None and len(students):
                break
        return updates

    def course(self, name: str) -> Course:
        """Return a course, which starts empty."""
        if name not in self.courses:
            self.courses[name] = Course(name, self._catalogs[name], *self.model(name))
        return self.courses[name]

    def admit(self, course: Course, student: str) -> int:
        """Return a student's number, or NONE if they are erased."""
        if student not in course.students and self.erasures.covers(student, course.name):
            return NONE
        return course.students[student]

    def has_room_for(self, courses: Iterable[str]) -> bool:
        """Whether the limit on courses allows those of these that are not held yet."""
        unheld = sum(course not in self.courses for course in courses)
        return not unheld or len(self.courses) + unheld <= limits.COURSES

    def _course_to_read(self, name: str) -> Course:
        """Asking about a course must not create it."""
        held = self.courses.get(name)
        return held or Course(name, self._catalogs.get(name) or Catalog(), *self.model(name))

    def _apply_erasure(
        self, event: Erasure | CourseErasure, position: int, applied: Applied
    ) -> None:
        try:
            applied.updates += self._eraser.apply(event, self.erasures)
        except InputError as error:
            applied.reject(position, str(error))
        else:
            applied.counts["applied"] += 1
            self._stale.intersection_update(self.courses)

    def _apply_runs(self, runs: dict[str, list[int]], events: Sequence[Any], into: Applied) -> None:
        for name, positions in runs.items():
            if name not in self.courses and not self.has_room_for([name]):
                for position in positions:
                    if not events[position].void:
                        into.reject(position, _TOO_MANY_COURSES)
                positions = [position for position in positions if events[position].void]
            if positions:
                submissions = [events[position] for position in positions]
                course = self.course(name)
                if voided := self.erasures.voided.get(name):
                    met = [(s.student, s.event_id) for s in submissions if s.event_id in voided]
                    self._apply_run(course, [void_of(name, *held) for held in met], into.updates)
                into.count(self._apply_run(course, submissions, into.updates), positions)

    def _apply_voidings(self, voidings: list[Voiding], into: Applied) -> None:
        """Void what is held now, and remember the ids for submissions that have yet to come."""
        fresh: defaultdict[str, list[str]] = defaultdict(list)
        for voiding in voidings:
            voided = self.erasures.voided.setdefault(voiding.course, set())
            into.counts["duplicate" if voiding.event_id in voided else "applied"] += 1
            voided.add(voiding.event_id)
            fresh[voiding.course].append(voiding.event_id)
            self._journal.voided(voiding.course, voiding.event_id)
        for name in sorted(fresh.keys() & self.courses.keys()):
            voids = [void_of(name, *held) for held in self.courses[name].holders(fresh[name])]
            self._apply_run(self.courses[name], voids, into.updates)

    def _apply_run(
        self, course: Course, submissions: list[Submission], updates: list[Update]
    ) -> list[int]:
        if not submissions:
            return []
        known = course.students.get
        students = [known(s.student) or self.admit(course, s.student) for s in submissions]
        if course.name in self._stale:
            self._recompute(course, np.intersect1d(course.stale(), students), updates)
        inputs = course.encode(students, submissions)
        course.take(inputs, lambda events: updates.extend(course.updates(events, submissions)))
        codes: list[int] = inputs["result"].tolist()
        kept = compress(submissions, map(UNGRADED.__ge__, codes))
        self._journal.accepted(course.name, kept, course.binding.version)
        return codes

    def _recompute(self, course: Course, students: Array, updates: list[Update]) -> None:
        course.recompute(students, lambda events: updates.extend(course.updates(events)))
        names = [course.students.names[student] for student in students.tolist()]
        self._journal.recomputed(course.name, names, course.binding.version)
