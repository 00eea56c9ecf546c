"""Taking one course, or some of its students, out of a log."""

from collections.abc import Collection

import pandas as pd

from mastery.schemas.errors import InputError
from mastery.schemas.log import as_log
from mastery.schemas.log_columns import listed


def one_course(frame: pd.DataFrame, course: str | None = None) -> tuple[pd.DataFrame, str]:
    """Return the log of one course, and its name. A log of several needs to be told which."""
    log = as_log(frame, course=course)
    courses = sorted(log["course"][log["type"].isna()].unique())
    if not courses:
        raise InputError("the log has no submissions")
    if len(courses) > 1:
        raise InputError(
            f"the log has {len(courses)} courses ({listed(courses)}), and a model belongs to one: "
            "choose it with --course"
        )
    # An erasure that names no course applies to all of them.
    return _rows(log, (log["course"] == courses[0]) | log["course"].isna()), courses[0]


def of_students(log: pd.DataFrame, students: Collection[str]) -> pd.DataFrame:
    """Return these students' submissions, with all erasures, which may name a student by hash."""
    return _rows(log, log["student"].isin(students) | log["type"].notna())


def _rows(log: pd.DataFrame, wanted: "pd.Series[bool]") -> pd.DataFrame:
    return log if wanted.all() else log[wanted].reset_index(drop=True)
