"""One student, copied and rebuilt under the current model, so that advice changes nothing."""

from itertools import pairwise
from typing import Any

import numpy as np

from mastery.models.course import Course
from mastery.models.kernels import advising
from mastery.models.kernels.layout import BOUND_LINK, CELL, NONE, ROW, Array
from mastery.models.model import Skill


class StudentCopy:
    """`moves` has every response's effect on each of its skills, in time order."""

    def __init__(self, source: Course, student: str) -> None:
        self.student, self.binding, self.catalog = student, source.binding, source.catalog
        self.course = Course(source.name, source.catalog, self.binding.model, self.binding.version)
        number = self.course.students[student]
        storage, held = self.course.storage, source.students.get(student)
        if held is not None:
            state = source.storage.state
            rows = np.zeros(state.students[held]["rows"], ROW)
            advising.copy_history(state.rows, int(state.students[held]["first_row"]), rows)
            storage.adopt_history(rows)
        self.course.recompute(np.array([number], np.int64), lambda _: None)
        cells = storage.state.cells[: storage.used["cells"]]
        self.moves = np.zeros(cells["responses"].sum(), advising.MOVE)
        advising.retrace(storage.state, self.moves)
        self._places = {skill: place for place, skill in enumerate(cells["key"].tolist())}

    def moves_by_skill(self) -> dict[str, Array]:
        """Return the moves of each skill that has any, in the order of the skills' names."""
        moves = self.moves[np.argsort(self.moves["skill"], kind="stable")]
        skills, starts = np.unique(moves["skill"], return_index=True)
        names = [self.catalog.skills.names[skill] for skill in skills.tolist()]
        spans = sorted(zip(names, pairwise([*starts.tolist(), len(moves)]), strict=True))
        return {name: moves[start:end] for name, (start, end) in spans}

    def parameters(self, skill: str) -> Skill:
        """Return BKT's parameters for a skill."""
        return self.binding.model.skills.get(skill) or Skill()

    def rights_to_mastery(self, skill: str) -> int | None:
        """Return how many right responses in a row would give mastery, if any number would."""
        state, own = self.course.storage.state, self.parameters(skill)
        place = self._places.get(self.catalog.skills.get(skill, NONE))
        cell = np.zeros(1, CELL) if place is None else state.cells[place : place + 1].copy()
        link = np.array(
            [(NONE, own.prior, own.learn, own.guess, own.slip, own.forget, 0)], BOUND_LINK
        )
        rights = advising.rights_to_mastery(state.policy, cell, link)
        return None if rights == NONE else rights

    def prospects(self, items: Array, time: float) -> Array:
        """Return what each item would offer the student at this time."""
        prospects, storage = np.zeros(len(items), advising.PROSPECT), self.course.storage
        storage.make_room(0, 1)
        # As a row holds it, so that the tracker's compiled forecast serves here too.
        student: Any = np.int32(0)
        advising.weigh(storage.state, student, items, time, prospects)
        return prospects
