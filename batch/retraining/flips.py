"""How many students' verdicts a new model would change."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
from msgspec import Struct

from mastery.models.kernels.layout import Array
from mastery.models.model import Model
from mastery.models.replay import file_log
from mastery.schemas.mastery_event import GENERAL_SKILL


class Flips(Struct, frozen=True, kw_only=True):
    """Of the `masteries` held now, how many would be lost, and how many more would be gained.

    A mastery of a skill that the new model retires is lost. Those of (general) are left out.
    """

    masteries: int
    lost: int
    gained: int
    lost_by_skill: dict[str, int]

    @property
    def share_lost(self) -> float:
        """The share of today's masteries that would be taken away."""
        return self.lost / max(self.masteries, 1)


def count_flips(parts: Iterable[pd.DataFrame], live: Model, candidate: Model) -> Flips:
    """Track every student under both models."""
    masteries, gained, lost = 0, 0, Counter[str]()
    for part in parts:
        before, after = _masteries(part, live), _masteries(part, candidate)
        masteries += len(before)
        gained += len(after - before)
        lost.update(skill for _, skill in sorted(before - after))
    by_skill = dict(lost.most_common())
    return Flips(masteries=masteries, lost=lost.total(), gained=gained, lost_by_skill=by_skill)


def _masteries(log: pd.DataFrame, model: Model) -> set[tuple[str, str]]:
    course, _ = file_log(log, model)
    students, skills = course.students.names, course.catalog.skills.names
    found: set[tuple[str, str]] = set()

    def note(events: Array) -> None:
        pairs = events[events["mastered"] & (events["responses"] > 0)][["student", "skill"]]
        found.update((students[student], skills[skill]) for student, skill in pairs.tolist())

    course.recompute(np.fromiter(course.students.values(), np.int64), note)
    return {pair for pair in found if pair[1] != GENERAL_SKILL}
