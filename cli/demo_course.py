"""The course that the demo plays: earlier students to train on, and later ones to stream."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mastery.batch import simulate
from mastery.batch.training.courses import of_students, one_course
from mastery.cli.log_options import LogOptions
from mastery.schemas import InputError
from mastery.schemas.readers.q_matrix import QMatrix


class DemoCourse(NamedTuple):
    """No student is in both logs, so the model has seen none of those whom it tracks."""

    name: str
    source: str
    simulated: bool
    earlier: pd.DataFrame
    later: pd.DataFrame
    q_matrix: QMatrix | None


def demo_course(log: Path | None, q_matrix: Path | None, reading: LogOptions) -> DemoCourse:
    """Read the user's log, or simulate two years of a Python course."""
    if log is None and q_matrix is not None:
        raise InputError("--q-matrix describes the questions of a log: give --log too")
    rows, name = one_course(reading.read(log) if log else simulate(course="py101").log)
    students = rows["student"][rows["type"].isna()].unique().tolist()
    half = len(students) // 2
    return DemoCourse(
        name=name,
        source=log.name if log else "a simulated two-year Python course",
        simulated=log is None,
        earlier=of_students(rows, students[:half]),
        later=of_students(rows, students[half:]),
        q_matrix=reading.read_q_matrix(q_matrix) if q_matrix else None,
    )
