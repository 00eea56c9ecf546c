"""Owns one course's arrays, and grows them when a kernel runs out of room."""

import mmap
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mastery.models.kernels import index
from mastery.models.kernels.layout import (
    CELL,
    EVENT,
    HABIT,
    LEARNER,
    NONE,
    REVISIONS,
    ROW,
    STUDENT,
    TALLY,
    UNTIMED,
    USED,
    Array,
    State,
)

_GROWTH = 1.3
_SLOTS_PER_RECORD = 1.3
_OWN_PAGES_FROM_BYTES = 256 * 1024
_MOST_SPARE_EVENTS = 16_384
_SORT_LEVELS = 32
_SLOTS_OF = {
    "rows": "row_slots",
    "revisions": "revision_slots",
    "cells": "cell_slots",
    "tallies": "tally_slots",
}

_NEW_STUDENT = np.zeros((), STUDENT)
for _field in ("first_row", "last_row", "first_cell", "group", "pending"):
    _NEW_STUDENT[_field] = NONE
_NEW_STUDENT["latest"] = UNTIMED


class Storage:
    """The arrays of one course."""

    def __init__(self, **model_arrays: Array) -> None:
        self.state = State(
            **model_arrays,
            **{slots: np.zeros(1, np.int32) for slots in _SLOTS_OF.values()},
            used=np.zeros(1, USED),
            students=np.zeros(0, STUDENT),
            rows=np.zeros(0, ROW),
            revisions=np.zeros(0, REVISIONS),
            cells=np.zeros(0, CELL),
            tallies=np.zeros(0, TALLY),
            events=np.zeros(0, EVENT),
            learners=np.zeros(0, LEARNER),
            habits=np.zeros(0, HABIT),
            runs=np.zeros(_SORT_LEVELS, np.int64),
        )
        self.used = self.state.used[0]

    def use(self, **model_arrays: Array) -> None:
        """Switch to another model's arrays, or to longer ones of the same model."""
        self.state = self.state._replace(**model_arrays)
        self._hold_forecast()

    def hold_students(self, count: int) -> None:
        """Make sure that there is a record for each of this many students."""
        old = self.state.students
        if count > len(old):
            students = np.full(int(count * _GROWTH), _NEW_STUDENT)
            students[: len(old)] = old
            self.state = self.state._replace(students=students)
            self._hold_forecast()

    def reserve(self, rows: int) -> None:
        """Make room for this many more rows at once, since each growth indexes them all again."""
        self._grow("rows", rows)

    def adopt_history(self, rows: Array) -> None:
        """Make these linked rows the history of the only student, who must then be recomputed."""
        if len(rows):
            student = self.state.students[0]
            student["first_row"], student["last_row"], student["rows"] = 0, len(rows) - 1, len(rows)
            self.state, self.used["rows"] = self.state._replace(rows=rows), len(rows)

    def run(self, kernel: Callable[..., int], work: Array, *arguments: Any) -> Iterator[Array]:
        """Run a kernel through its work, and yield its events. Each yield overwrites the last."""
        done = 0
        while True:
            done = kernel(self.state, work, done, *arguments)
            if emitted := self.used["events"]:
                self.used["events"] = 0
                yield self.state.events[:emitted]
            if done == len(work):
                return
            student = work[done]["student"] if work.dtype.names else work[done]
            self.make_room(int(self.state.students[student]["rows"]), len(work) - done)

    def scrub(self, student: int) -> None:
        """Overwrite a student's records. Their number is never given out again."""
        state = self.state
        for records, first in ((state.rows, "first_row"), (state.cells, "first_cell")):
            position = state.students[student][first]
            while position != NONE:
                following = records[position]["next"]
                records[position] = 0
                records[position]["student"] = NONE
                if records is state.cells:
                    state.habits[position : position + 1] = 0
                position = following
        state.students[student] = _NEW_STUDENT
        state.learners[student : student + 1] = 0

    def _hold_forecast(self) -> None:
        """Keep the forecast's state as long as the arrays that it stands beside, or empty."""
        state = self.state
        for name, beside, used in (
            ("learners", state.students, len(state.students)),
            ("habits", state.cells, self.used["cells"]),
        ):
            old, length = getattr(state, name), len(beside) * bool(state.policy[0]["forecast"])
            if len(old) != length:
                records = _resized(old, length, min(used, len(old), length))
                self.state = self.state._replace(**{name: records})

    def make_room(self, student_rows: int, work_left: int) -> None:
        """Grow the arrays until they can take the most that one student's next step could add."""
        skills = len(self.state.before)
        self._grow("rows", 1)
        self._grow("revisions", 1)
        self._grow("tallies", student_rows + 1)
        self._grow("cells", skills)
        self._hold_forecast()
        events = skills + min(4 * work_left, _MOST_SPARE_EVENTS)
        if len(self.state.events) < events:
            self.state = self.state._replace(events=np.zeros(events, EVENT))

    def _grow(self, name: str, spare: int) -> None:
        old, used = getattr(self.state, name), int(self.used[name])
        if used + spare <= len(old):
            return
        records = _resized(old, int((used + spare) * _GROWTH) + 16, used)
        slots = _zeros(int(len(records) * _SLOTS_PER_RECORD), np.dtype(np.int32))
        if used:
            index.fill(slots, records, used)
        self.state = self.state._replace(**{name: records, _SLOTS_OF[name]: slots})


def _resized(old: Array, length: int, used: int) -> Array:
    records = _zeros(length, old.dtype)
    # As bytes, since numpy copies records one field at a time.
    records[:used].view(np.uint8)[:] = old[:used].view(np.uint8)
    return records


def _zeros(length: int, dtype: np.dtype[Any]) -> Array:
    """Large arrays get pages of their own. On the heap, each outgrown one would leave a hole."""
    size = length * dtype.itemsize
    if size < _OWN_PAGES_FROM_BYTES:
        return np.zeros(length, dtype)
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype)
