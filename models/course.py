"""One course's students: the bridge between events with names and kernels with numbers."""

import math
import struct
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Protocol, get_args

import numpy as np

from mastery.models.catalog import Catalog, Numbering
from mastery.models.kernels import tracking
from mastery.models.kernels.layout import EVENT, INPUT, NONE, UNTIMED, Array
from mastery.models.model import Model
from mastery.models.storage import Storage
from mastery.schemas import Deleted, MasteryEvent, limits
from mastery.schemas.clock import allowed_times
from mastery.schemas.mastery_event import Cause, Change, Update

_pack_input = struct.Struct("=qddddiiiib??5x").pack
# Four times as fast as `tolist`, which makes a view of every record and field.
_unpack_events = struct.Struct("=" + "".join(EVENT[n].char for n in EVENT.names or ())).iter_unpack
_NO_INPUTS = np.zeros(0, INPUT)
_UNBOUND = tracking.Bounds(-math.inf, math.inf, math.inf)
_CAUSES: tuple[Cause, ...] = get_args(Cause)
_CHANGES: tuple[Change | None, ...] = (None, *get_args(Change))
_CORRECT = (False, True, None)


class Source(Protocol):
    """What a mastery event repeats of the submission that caused it."""

    event_id: str | None
    question: str | None
    timestamp: datetime | None


class Attempt(Source, Protocol):
    """A submission but for its student and course: a `Submission`, or an entry in a history."""

    correct: bool | None
    score: float | None
    tests_passed: int | None
    tests_total: int | None
    assisted: bool
    skills: tuple[str, ...]
    revision: int
    void: bool
    group: str | None


class Course:
    """The histories and cells of one course's students."""

    def __init__(self, name: str, catalog: Catalog, model: Model, version: int) -> None:
        self.name, self.catalog = name, catalog
        self.students: Numbering[str] = Numbering()
        self.binding = catalog.bind(model, version)
        self._model_arrays = self.binding.arrays()
        self._storage = Storage(**self._model_arrays)

    @property
    def storage(self) -> Storage:
        """The arrays, with a place for every student and item numbered so far."""
        arrays = self.binding.arrays()
        if arrays is not self._model_arrays:
            self._model_arrays = arrays
            self._storage.use(**arrays)
        self._storage.hold_students(len(self.students.names))
        return self._storage

    def bind(self, model: Model, version: int) -> None:
        """Use another model from here on. Each student is stale until they are recomputed."""
        self.binding = self.catalog.bind(model, version)

    def stale(self) -> Array:
        """Return the students whose cells come from another model."""
        students = self.storage.state.students
        return np.flatnonzero((students["model"] != self.binding.version) & (students["rows"] > 0))

    def encode(self, students: Iterable[int], attempts: Iterable[Attempt]) -> Array:
        """Turn attempts into the kernels' inputs."""
        items, groups, nan = self.catalog.items, self.catalog.groups, math.nan
        packed = [
            _pack_input(
                hash(attempt.event_id),
                attempt.timestamp.timestamp() if attempt.timestamp else nan,
                nan if attempt.score is None else attempt.score,
                nan if attempt.tests_passed is None else attempt.tests_passed,
                attempt.tests_total or nan,
                student,
                items[(attempt.question, attempt.skills) if attempt.skills else attempt.question],
                NONE if attempt.group is None else groups[attempt.group],
                attempt.revision,
                NONE if attempt.correct is None else attempt.correct,
                attempt.assisted,
                attempt.void,
            )
            for student, attempt in zip(students, attempts, strict=True)
        ]
        return np.frombuffer(bytearray().join(packed), INPUT)

    def take(self, inputs: Array, on_events: Callable[[Array], object]) -> None:
        """Apply inputs, and leave in each what became of it."""
        storage = self.storage
        for events in storage.run(tracking.take, inputs, _bounds()):
            on_events(events)
        if storage.used["pending"]:
            storage.used["pending"] = 0
            students = np.unique(inputs["student"][inputs["student"] != NONE]).astype(np.int64)
            pending = students[storage.state.students["pending"][students] != NONE]
            for events in storage.run(tracking.settle, pending, inputs):
                on_events(events)

    def file(self, inputs: Array, *, checked: bool) -> None:
        """Add inputs to the histories alone. Their students must be recomputed before any use.

        Inputs that were `checked` when they first came are not held to today's limits.
        """
        for _ in self.storage.run(tracking.file, inputs, _UNBOUND if checked else _bounds()):
            pass

    def recompute(self, students: Array, on_events: Callable[[Array], object]) -> None:
        """Rebuild students under the current model, with an event for every skill."""
        for events in self.storage.run(tracking.settle, students, _NO_INPUTS):
            on_events(events)

    def report(self, students: Iterable[int]) -> Array:
        """Return the students' cells as events."""
        numbers = np.fromiter(students, np.int64)
        chunks = [events.tobytes() for events in self.storage.run(tracking.report, numbers)]
        return np.frombuffer(b"".join(chunks), EVENT)

    def holders(self, event_ids: Iterable[str]) -> list[tuple[str, str]]:
        """Return each student who has one of these event ids, with the id. It reads every row."""
        by_key = {hash(event_id): event_id for event_id in event_ids}
        rows = self.storage.state.rows[: self.storage.used["rows"]]
        found = rows[np.isin(rows["key"], list(by_key))][["student", "key"]].tolist()
        return [(self.students.names[student], by_key[key]) for student, key in found]

    def erase(self, student: str) -> list[Update]:
        """Forget a student, and return a tombstone for each of their skills."""
        number = self.students.pop(student)
        tombstones = self.tombstones([number])
        self.storage.scrub(number)
        self.students.names[number] = ""
        return tombstones

    def tombstones(self, students: Iterable[int]) -> list[Update]:
        """Return a tombstone for each skill of these students."""
        names, skills = self.students.names, self.catalog.skills.names
        cells = self.report(students)[["student", "skill"]].tolist()
        return [Deleted(self.name, names[student], skills[skill]) for student, skill in cells]

    def updates(self, events: Array, attempts: Sequence[Source] = ()) -> list[Update]:
        """Turn the kernels' events into mastery events and tombstones."""
        course, model, students = self.name, self.binding.version, self.students.names
        skills, groups = self.catalog.skills.names, self.catalog.groups.names
        return [
            MasteryEvent(
                course,
                students[student],
                skills[skill],
                None if group == NONE else groups[group],
                responses,
                ema,
                streak,
                nccr,
                bkt,
                mastered,
                datetime.fromtimestamp(mastered_at, UTC) if mastered_at > UNTIMED else None,
                _CHANGES[change],
                model,
                sequence,
                _CAUSES[cause],
                None if source == NONE else attempts[source].event_id,
                None if source == NONE else attempts[source].question,
                None if source == NONE else attempts[source].timestamp,
                _CORRECT[correct],
                None if math.isnan(expected) else expected,
            )
            if responses
            else Deleted(course, students[student], skills[skill])
            for (
                source,
                student,
                skill,
                group,
                responses,
                ema,
                streak,
                nccr,
                bkt,
                mastered,
                mastered_at,
                change,
                sequence,
                cause,
                correct,
                expected,
            ) in _unpack_events(events.tobytes())
        ]


def _bounds() -> tracking.Bounds:
    earliest, latest = allowed_times()
    most_rows = float(limits.HISTORY_OF_A_STUDENT)
    return tracking.Bounds(earliest.timestamp(), latest.timestamp(), most_rows)
