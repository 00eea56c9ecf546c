"""The tracker's way in and out for DataFrames, a column at a time."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from msgspec import Struct

from mastery.models.course import Course
from mastery.models.kernels.layout import EVENT, NONE, Array
from mastery.models.log_inputs import MICROSECONDS, LogInputs
from mastery.models.results import Applied
from mastery.schemas.log import as_log, event_values, to_inputs
from mastery.schemas.mastery_event import STATE_FIELDS, Update

if TYPE_CHECKING:
    from mastery.models.tracker import Tracker

OnUpdates = Callable[[list[Update]], object]

_ROWS_IN_A_BATCH = 50_000


class _Source(Struct, gc=False):
    event_id: str | None
    question: str | None
    timestamp: datetime | None


def apply_log(tracker: "Tracker", frame: pd.DataFrame, on_updates: OnUpdates | None) -> Applied:
    """Apply a log's rows in order."""
    log, total = as_log(frame), Applied()
    unreserved = log["course"].value_counts().to_dict()
    for start in range(0, len(log), _ROWS_IN_A_BATCH):
        rows = log.iloc[start : start + _ROWS_IN_A_BATCH]
        courses = rows["course"].unique()
        plain = rows["type"].isna().all() and tracker.has_room_for(courses)
        if plain and not tracker.erasures.voided:
            for name in courses:
                tracker.course(name).storage.reserve(unreserved.pop(name, 0))
            _apply_submissions(tracker, rows, on_updates, total, start)
            continue
        applied = tracker.apply_valid(list(to_inputs(rows)))
        total.add(applied, start)
        if on_updates:
            on_updates(applied.updates)
    total.rejected.sort()
    return total


def _apply_submissions(
    tracker: "Tracker", rows: pd.DataFrame, on_updates: OnUpdates | None, total: Applied, start: int
) -> None:
    read, fields = LogInputs(rows), _Source.__struct_fields__
    sources = list(map(_Source, *(event_values(rows[f]) for f in fields))) if on_updates else []
    for name, indices in rows.groupby("course", sort=False).indices.items():
        course, positions = tracker.course(str(name)), np.asarray(indices)
        inputs = read.of_course(course, tracker.admit, positions)
        if on_updates:
            own = [sources[position] for position in positions.tolist()]
            course.take(inputs, partial(_publish, on_updates, course, own))
        else:
            course.take(inputs, lambda _: None)
        total.count(inputs["result"].tolist(), (positions + start).tolist())


def _publish(on_updates: OnUpdates, course: Course, sources: list[_Source], events: Array) -> None:
    on_updates(course.updates(events, sources))


def mastery_table(tracker: "Tracker") -> pd.DataFrame:
    """Return one row for each course, student and skill, sorted by the three."""
    # One frame for all courses, since each call to pandas is slow. Their names are strung together.
    parts, courses = [np.zeros(0, EVENT)], sorted(tracker.courses)
    names: dict[str, list[str]] = {"student": [], "skill": [], "group": []}
    for course in map(tracker.courses.__getitem__, courses):
        events, catalog = _sorted_events(course), course.catalog
        for field, own in zip(
            names, (course.students, catalog.skills, catalog.groups), strict=True
        ):
            events[field] += len(names[field]) * (events[field] != NONE)
            names[field] += own.names
        parts.append(events)
    events = np.concatenate(parts)
    columns = {"course": pd.array(courses, dtype="str").repeat(list(map(len, parts[1:])))}
    for field, values in names.items():
        columns[field] = pd.array(values, dtype="str").take(events[field], allow_fill=True)
    state = {field: events[field] for field in STATE_FIELDS if field != "first_mastered_at"}
    return pd.DataFrame(columns | state | {"first_mastered_at": as_times(events["first_mastered"])})


def as_times(seconds: Array) -> "pd.Series[Any]":
    """Turn the kernels' times into a column, with NaT where there is none."""
    finite = np.isfinite(seconds)
    microseconds = np.rint(np.where(finite, seconds, 0) * MICROSECONDS).astype("datetime64[us]")
    microseconds[~finite] = np.datetime64("NaT", "us")
    return pd.Series(pd.DatetimeIndex(microseconds, tz="UTC"))


def _sorted_events(course: Course) -> Array:
    students, skills = course.students.names, course.catalog.skills.names
    events = course.report(course.students.values())
    order: Array = np.lexsort(
        (_ranks(skills)[events["skill"]], _ranks(students)[events["student"]])
    )
    return events[order]


def _ranks(names: list[str]) -> Array:
    return np.argsort(sorted(range(len(names)), key=names.__getitem__))
