"""A log: submissions and erasures as a DataFrame, in the order in which they should be sent.

Its columns are those of `log_columns.COLUMNS`. `type` is missing on submissions, whose `course`
and `event_id` are always filled.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mastery.schemas import limits, log_cells
from mastery.schemas.decoding import Input, shown
from mastery.schemas.erasure import CourseErasure, Erasure
from mastery.schemas.errors import InputError
from mastery.schemas.log_columns import COLUMNS, listed
from mastery.schemas.log_faults import Faults
from mastery.schemas.log_ids import event_ids
from mastery.schemas.log_rows import Fields, Spelling, checked_rows, named_fields
from mastery.schemas.submission import DEFAULT_COURSE, Submission
from mastery.schemas.voiding import Voiding

_ROWS_AT_A_TIME = 20_000
_EPOCH = datetime.fromtimestamp(0, UTC)
_DEFAULTS = {"assisted": False, "void": False, "revision": 0, "skills": ()}


def as_log(
    frame: pd.DataFrame, *, course: str | None = None, source: str | None = None
) -> pd.DataFrame:
    """Check a DataFrame of submissions and return it as a log, with every event id filled.

    `course` is the course of rows that name none; where rows do name courses, it picks one.
    `source` names an untimed table that grows, so that its earlier rows keep their ids.
    Errors count rows from 0, as `iloc` does.
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"expected a pandas DataFrame, got {type(frame).__name__}")
    faults = Faults()
    fields = named_fields(frame.reset_index(drop=True).rename(columns=str), {})
    rows = arranged(checked_rows(fields, Spelling(), faults), fields, faults, source)
    if len(faults.rows):
        raise InputError(faults.describe())
    return in_course(rows, course).reset_index(drop=True)


def arranged(
    rows: pd.DataFrame, fields: Fields, faults: Faults, source: str | None
) -> pd.DataFrame:
    """Fill in the event ids, leave out the bad rows, and put the rest in order."""
    if "order" in fields:
        places = log_cells.numbers(fields["order"], faults)
        faults.add_rows(rows.index[np.isnan(places)], "missing", fields["order"].name)
        rows = rows.take(np.argsort(places, kind="stable"))
    # Before bad rows go, so that mending one later does not renumber the rows after it.
    rows = _with_ids(rows, source)
    if len(faults.rows):
        rows = rows[~rows.index.isin(faults.rows)]
    moments = rows["timestamp"]
    if moments.hasnans or moments.is_monotonic_increasing:
        return rows
    return rows.take(np.argsort(moments.to_numpy("datetime64[us]").view(np.int64), kind="stable"))


def in_course(rows: pd.DataFrame, course: str | None) -> pd.DataFrame:
    """Give the rows this course if they name none, and otherwise keep only this course's."""
    courses = rows["course"]
    if course is None:
        unnamed = courses.isna() & (rows["type"].isna() | (rows["type"] == "void"))
        return rows.assign(course=courses.mask(unnamed, DEFAULT_COURSE)) if unnamed.any() else rows
    if not 0 < len(course) <= limits.ID_CHARACTERS:
        raise InputError(f"course: expected 1 to {limits.ID_CHARACTERS} characters")
    named = courses.dropna().unique().tolist()
    if named not in ([], [DEFAULT_COURSE], [course]):
        rows = rows[courses.isna() | (courses == course)]
        if course not in named and not rows["type"].isna().any():
            raise InputError(
                f"no row is of course {shown(course)}, only of {listed(named)}; "
                "to ignore the rows' own courses, give --column course="
            )
    return rows.assign(course=course)


def to_inputs(log: pd.DataFrame) -> Iterator[Input]:
    """Yield a log's rows as events."""
    for start in range(0, len(log), _ROWS_AT_A_TIME):
        part = log.iloc[start : start + _ROWS_AT_A_TIME]
        # Named one by one, since a dict for each row would nearly double the time.
        for (
            course,
            student,
            question,
            event_id,
            timestamp,
            correct,
            score,
            tests_passed,
            tests_total,
            assisted,
            skills,
            revision,
            void,
            group,
            assignment,
            period,
            kind,
            digest,
        ) in zip(*(event_values(part[name]) for name in COLUMNS), strict=True):
            if kind is None:
                yield Submission(
                    course=course,
                    student=student,
                    question=question,
                    event_id=event_id,
                    timestamp=timestamp,
                    correct=correct,
                    score=score,
                    tests_passed=tests_passed,
                    tests_total=tests_total,
                    assisted=assisted,
                    skills=skills,
                    revision=revision,
                    void=void,
                    group=group,
                    assignment=assignment,
                    period=period,
                )
            elif kind == "void":
                yield Voiding(type=kind, course=course, event_id=event_id)
            elif kind.endswith("_course"):
                yield CourseErasure(type=kind, course=course)
            else:
                yield Erasure(type=kind, student=student, student_hash=digest, course=course)


def from_inputs(inputs: Iterable[Input]) -> pd.DataFrame:
    """Make a log of events."""
    events = list(inputs)
    return arranged(input_rows(events), {}, Faults(), None).reset_index(drop=True)


def input_rows(events: list[Input]) -> pd.DataFrame:
    """Lay events out in a log's columns, just as they are."""
    columns = {}
    for name, dtype in COLUMNS.items():
        default = _DEFAULTS.get(name)
        values = [getattr(event, name, default) for event in events]
        if name == "skills":
            columns[name] = pd.Series(np.fromiter(values, object, len(values)), dtype=object)
        elif name == "timestamp":
            columns[name] = pa.array(values, pa.timestamp("us", "UTC")).to_pandas().astype(dtype)
        else:
            columns[name] = pd.Series(values, dtype=dtype)
    columns["type"] = columns["type"].mask(columns["type"] == "submission")
    return pd.DataFrame(columns)


def _with_ids(rows: pd.DataFrame, source: str | None) -> pd.DataFrame:
    lacking = (rows["event_id"].isna() & rows["type"].isna()).to_numpy()
    if lacking.all():
        return rows.assign(event_id=event_ids(rows, source).array)
    if not lacking.any():
        return rows
    ids = rows["event_id"].array.copy()
    ids[lacking] = event_ids(rows[lacking], source).array
    return rows.assign(event_id=ids)


def event_values(cells: log_cells.Cells) -> list[Any]:
    """Return a log's column as its events hold it, with None for what is missing."""
    if cells.name == "skills":
        return cells.tolist()
    if cells.name == "timestamp":
        spans = cells.to_numpy("datetime64[us]").view("timedelta64[us]").tolist()
        return [None if span is None else _EPOCH + span for span in spans]
    values = pa.array(cells)
    if cells.name in ("tests_passed", "tests_total"):
        values = values.cast(pa.int64())
    return list(values.to_pylist())
