"""The course that the demo plays: earlier students to train on, and later ones to stream."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mastery.batch import simulate
from mastery.batch.training.courses import of_students, one_course
from mastery.cli.log_options import LogOptions
from mastery.schemas import InputError
from mastery.schemas.readers.q_matrix import QMatrix

_STUDENTS_A_YEAR = 200
_HARDER = ("loops", "lists", "functions")


class DemoCourse(NamedTuple):
    """No student is in both logs, so the model has seen none of those whom it tracks."""

    name: str
    source: str
    simulated: bool
    earlier: pd.DataFrame
    later: pd.DataFrame
    q_matrix: QMatrix | None
    year_after: pd.DataFrame | None = None


def demo_course(log: Path | None, q_matrix: Path | None, reading: LogOptions) -> DemoCourse:
    """Read the user's log, or simulate three years of a Python course."""
    if log is None:
        if q_matrix is not None:
            raise InputError("--q-matrix describes the questions of a log: give --log too")
        return _simulated("py101")
    rows, name = one_course(reading.read(log))
    earlier, later = _cohorts(rows, 2)
    given = reading.read_q_matrix(q_matrix) if q_matrix else None
    return DemoCourse(name, log.name, False, earlier, later, given)


def _simulated(name: str) -> DemoCourse:
    rows = simulate(course=name, students=3 * _STUDENTS_A_YEAR, years=3, drift=_HARDER).log
    first, second, third = _cohorts(rows, 3)
    return DemoCourse(
        name, "a simulated three-year Python course", True, first, second, None, third
    )


def _cohorts(rows: pd.DataFrame, count: int) -> list[pd.DataFrame]:
    """Share the students out in the order in which they first appear."""
    students = rows["student"][rows["type"].isna()].unique().tolist()
    cuts = [len(students) * number // count for number in range(count + 1)]
    return [of_students(rows, students[start:end]) for start, end in pairwise(cuts)]
