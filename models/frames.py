"""The tracker's way in and out for DataFrames, a column at a time."""

from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from msgspec import Struct

from mastery.models.course import Course
from mastery.models.kernels.layout import EVENT, INPUT, NONE, Array
from mastery.models.results import Applied
from mastery.schemas.log import as_log, event_values, to_inputs
from mastery.schemas.mastery_event import STATE_FIELDS, Update

if TYPE_CHECKING:
    from mastery.models.tracker import Tracker

_ROWS_IN_A_BATCH = 50_000
_MICROSECONDS = 1e6


class _Source(Struct, gc=False):
    event_id: str | None
    question: str | None
    timestamp: datetime | None


def apply_log(
    tracker: "Tracker", frame: pd.DataFrame, on_updates: Callable[[list[Update]], object] | None
) -> Applied:
    """Apply a log's rows in order."""
    log, total = as_log(frame), Applied()
    for start in range(0, len(log), _ROWS_IN_A_BATCH):
        rows = log.iloc[start : start + _ROWS_IN_A_BATCH]
        plain = rows["type"].isna().all() and tracker.has_room_for(rows["course"].unique())
        if plain and not tracker.erasures.voided:
            for name, positions in rows.groupby("course", sort=False).indices.items():
                course, own = tracker.course(str(name)), rows.iloc[positions]
                inputs = encode_rows(tracker, course, own)
                course.take(inputs, _publisher(course, own, on_updates))
                total.count(inputs["result"].tolist(), (np.asarray(positions) + start).tolist())
            continue
        applied = tracker.apply_valid(list(to_inputs(rows)))
        total.add(applied, start)
        if on_updates:
            on_updates(applied.updates)
    total.rejected.sort()
    return total


def _publisher(
    course: Course, rows: pd.DataFrame, on_updates: Callable[[list[Update]], object] | None
) -> Callable[[Array], object]:
    if on_updates is None:
        return lambda _: None
    sources = list(map(_Source, *(event_values(rows[name]) for name in _Source.__struct_fields__)))
    return lambda events: on_updates(course.updates(events, sources))


def encode_rows(tracker: "Tracker", course: Course, rows: pd.DataFrame) -> Array:
    """Turn a log's submissions into the kernels' inputs."""
    inputs, catalog = np.zeros(len(rows), INPUT), course.catalog
    inputs["key"] = np.fromiter(map(hash, rows["event_id"].tolist()), np.int64, len(rows))
    times = rows["timestamp"].dt.tz_localize(None).to_numpy("datetime64[us]")
    inputs["time"] = np.where(np.isnat(times), np.nan, times.view(np.int64) / _MICROSECONDS)
    for field in ("score", "tests_passed", "tests_total", "revision", "assisted", "void"):
        inputs[field] = rows[field].to_numpy()
    inputs["correct"] = rows["correct"].to_numpy(np.int8, na_value=NONE)
    inputs["student"] = _numbered(rows["student"], lambda name: tracker.admit(course, name), NONE)
    inputs["group"] = _numbered(rows["group"], catalog.groups.__getitem__, NONE)
    items = rows["question"]
    if any(rows["skills"].to_numpy()):
        pairs = zip(items.fillna("").tolist(), rows["skills"], strict=True)
        items = pd.Series([pair if pair[1] else pair[0] for pair in pairs], dtype=object)
    inputs["item"] = _numbered(items, catalog.items.__getitem__, catalog.items[None])
    return inputs


def mastery_table(tracker: "Tracker") -> pd.DataFrame:
    """Return one row for each course, student and skill, sorted by the three."""
    parts = [_course_table(tracker.courses[name]) for name in sorted(tracker.courses)]
    if not parts:
        return _table("", np.zeros(0, EVENT), [], [], [])
    return pd.concat(parts, ignore_index=True)


def as_times(seconds: Array) -> "pd.Series[Any]":
    """Turn the kernels' times into a column, with NaT where there is none."""
    finite = np.isfinite(seconds)
    microseconds = np.rint(np.where(finite, seconds, 0) * _MICROSECONDS).astype("datetime64[us]")
    microseconds[~finite] = np.datetime64("NaT", "us")
    return pd.Series(pd.DatetimeIndex(microseconds, tz="UTC"))


def _course_table(course: Course) -> pd.DataFrame:
    students, skills = course.students.names, course.catalog.skills.names
    events = course.report(course.students.values())
    order = np.lexsort((_ranks(skills)[events["skill"]], _ranks(students)[events["student"]]))
    return _table(course.name, events[order], students, skills, course.catalog.groups.names)


def _table(
    course: str, events: Array, students: list[str], skills: list[str], groups: list[str]
) -> pd.DataFrame:
    names = {
        field: pd.array(values, dtype="str").take(events[field], allow_fill=True)
        for field, values in (("student", students), ("skill", skills), ("group", groups))
    }
    state = {field: events[field] for field in STATE_FIELDS if field != "first_mastered_at"}
    table = pd.DataFrame(names | state | {"first_mastered_at": as_times(events["first_mastered"])})
    table.insert(0, "course", pd.Series(course, index=table.index, dtype="str"))
    return table


def _ranks(names: list[str]) -> Array:
    return np.argsort(sorted(range(len(names)), key=names.__getitem__))


def _numbered(column: "pd.Series[Any]", number: Callable[[Any], int], missing: int) -> Array:
    codes, names = pd.factorize(column)
    return np.array([*map(number, names.tolist()), missing])[codes]
