"""A log's responses, each with the forecasts that the tracker made before it: the training data."""

from itertools import pairwise

import numpy as np
import pandas as pd

from mastery.models.course import Course
from mastery.models.frames import as_times
from mastery.models.kernels.layout import FEATURE, NONE, UNGRADED, Array
from mastery.models.kernels.tracing import STEP, trace
from mastery.models.log_inputs import LogInputs
from mastery.models.model import Model
from mastery.models.tracker import Tracker
from mastery.schemas.log import to_inputs

_ROWS_IN_A_BATCH = 500_000
_FILED = np.dtype([("row", "i4"), ("item", "i4")])
_NO_FEATURES = np.zeros(0, FEATURE)


def replay(log: pd.DataFrame, model: Model) -> pd.DataFrame:
    """Return one row for each response in one course's log, by student and then in time order.

    `row` is the position in the log of its first attempt, `correct` its final value, and `ema`,
    `nccr`, `bkt` and `expected` are the forecasts made before that attempt. The log's rows may
    hold duplicates, corrections and erasures, as a stream would.
    """
    course, sources = file_log(log, model)
    steps = traced(course)
    kept, storage = response_rows(course, steps), course.storage
    rows = storage.state.rows
    questions = storage.state.items["question"][rows["item"][kept]]
    return pd.DataFrame(
        {
            "row": sources[kept],
            "student": _categorical(rows["student"][kept], course.students.names),
            "question": _categorical(questions, course.catalog.questions.names),
            "timestamp": as_times(rows["time"][kept]),
            "correct": rows["response"][kept] == 1,
            **{field: steps[field][kept] for field in STEP.names or () if field != "order"},
        },
        copy=False,
    )


def file_log(log: pd.DataFrame, model: Model) -> tuple[Course, Array]:
    """Put a log into histories. Return them, and for each of their rows its position in the log.

    Of a submission's revisions, that is the first to have the question and the tags that count.
    """
    tracker = Tracker()
    tracker.adopt(model, 1)
    filed = np.full(len(log), NONE, _FILED)
    # Each run of submissions, or of other inputs, is taken together.
    runs = 1 + np.flatnonzero(np.diff(log["type"].notna().to_numpy()))
    cuts = np.unique(np.r_[runs, 0 : len(log) : _ROWS_IN_A_BATCH, len(log)])
    for start, end in pairwise(cuts):
        rows = log.iloc[start:end]
        if pd.notna(rows["type"].iloc[0]):
            # The log is one course's, whatever the model calls it.
            tracker.apply_valid(list(to_inputs(rows.assign(course=_renamed(rows, model)))))
            if model.course not in tracker.courses:
                filed[:start] = NONE
            continue
        course = tracker.course(model.course)
        course.storage.reserve(len(log) - start)
        inputs = LogInputs(rows).of_course(course, tracker.admit)
        course.file(inputs, checked=False)
        stored = np.flatnonzero((inputs["result"] <= UNGRADED) & ~inputs["void"])
        filed[start + stored] = inputs[["row", "item"]][stored]
    course = tracker.course(model.course)
    items = course.storage.state.rows["item"][: course.storage.used["rows"]]
    counting = np.flatnonzero(filed["row"] != NONE)[::-1]
    counting = counting[filed["item"][counting] == items[filed["row"][counting]]]
    sources = np.zeros(len(items), np.int64)
    sources[filed["row"][counting]] = counting
    return course, sources


def traced(course: Course, students: Array | None = None, features: Array = _NO_FEATURES) -> Array:
    """Run `trace` on some students, or on all, and return a step for each of the course's rows."""
    if students is None:
        students = np.fromiter(course.students.values(), np.int64)
    steps = np.zeros(course.storage.used["rows"], STEP)
    for _ in course.storage.run(trace, students.astype(np.int64), steps, features):
        pass
    return steps


def response_rows(course: Course, steps: Array) -> Array:
    """Return the rows that are responses, by student and then in time order."""
    rows = course.storage.state.rows[: len(steps)]
    kept = np.flatnonzero((rows["response"] != NONE) & (rows["student"] != NONE))
    students = rows["student"][kept].astype(np.int64)
    return kept[np.argsort(students << 32 | steps["order"][kept], kind="stable")]


def _renamed(rows: pd.DataFrame, model: Model) -> "pd.Series[str]":
    return rows["course"].mask(rows["course"].notna(), model.course)


def _categorical(codes: Array, names: list[str]) -> pd.Categorical:
    used = np.flatnonzero(np.bincount(codes, minlength=len(names)))
    recoded = np.zeros(len(names), np.int32)
    recoded[used] = np.arange(len(used))
    categories = pd.Index([names[code] for code in used.tolist()], dtype="str")
    return pd.Categorical.from_codes(recoded[codes], categories)
