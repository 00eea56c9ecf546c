"""ProgSnap2's main table, which has an event for everything that a student's editor did."""

import numpy as np
import pandas as pd

from mastery.schemas import log_cells
from mastery.schemas.errors import InputError
from mastery.schemas.log_cells import like, texts
from mastery.schemas.log_faults import Mask
from mastery.schemas.log_rows import Fields
from mastery.schemas.readers.reading import Reading
from mastery.schemas.readers.table import Table, only

# One attempt may be reported at each of these levels. Only the first that has outcomes counts.
_LEVELS = {"submit": 0, "run.program": 1, "run.test": 2}


def progsnap_fields(table: Table, reading: Reading) -> Fields:
    """Read the attempts in a main table."""
    fields = {
        "student": table.column("SubjectID"),
        "question": table.column("ProblemID", "AssignmentID"),
        **table.optional(event_id="EventID", order="Order", score="Score", correct="Correct"),
        **table.optional(assignment="AssignmentID", group="CourseSectionID", period="TermID"),
        **table.timed("ServerTimestamp", zone="ServerTimezone"),
    }
    if "timestamp" not in fields:
        fields |= table.timed("ClientTimestamp", zone="ClientTimezone")
    fields = table.with_chosen(fields, reading.columns)
    if "score" not in fields and "correct" not in fields:
        raise InputError("nothing is graded: this ProgSnap2 table has no Score or Correct column")
    if "order" in fields and fields["order"].isna().any():
        del fields["order"]
    graded = np.zeros(len(table.cells), bool)
    for name in fields.keys() & {"score", "correct"}:
        graded |= ~texts(fields[name]).fillna("").str.lower().isin(log_cells.BLANKS).to_numpy()
    levels = texts(table.column("EventType")).str.lower().map(_LEVELS).astype(float)
    problems = texts(fields["question"]).fillna("").to_numpy()
    best = levels.where(graded).groupby(problems).transform("min").fillna(_LEVELS["submit"])
    counted = (levels == best).to_numpy()
    table.note(~counted, "events left out as not attempts")
    unknown = counted & (texts(fields["student"]) == "UNKNOWN").to_numpy()
    table.note(unknown, "attempts left out as their student is UNKNOWN")
    counted = counted & ~unknown
    tests = counted & (levels == _LEVELS["run.test"]).to_numpy()
    if tests.any():
        counted = counted & ~_join_tests(table, fields, tests, reading)
    return only(fields, counted)


def _join_tests(table: Table, fields: Fields, tests: Mask, reading: Reading) -> Mask:
    """Put each run's result on its first test, and return which rows that leaves spare."""
    marks = np.full(len(tests), np.nan)
    if "score" in fields:
        rows = fields["score"][tests]
        marks[tests] = log_cells.scores(rows, table.faults, out_of=reading.max_score)
    else:
        marks[tests] = log_cells.flags(fields["correct"][tests], table.faults)
    run = texts(table.column("ExecutionID"))
    table.faults.add_rows(run.index[tests & run.isna().to_numpy()], "missing", run.name)
    keys = [texts(cells).fillna("") for cells in (fields["student"], fields["question"], run)]
    runs = pd.MultiIndex.from_arrays([*keys, tests]).factorize()[0]
    by_run = pd.Series(marks).groupby(runs)
    total, earned = by_run.transform("count").to_numpy(), by_run.transform("sum").to_numpy()
    # A test with partial credit leaves a score, but no count of tests passed.
    whole = tests & ~np.isin(runs, runs[(marks > 0) & (marks < 1)])
    fields["tests_passed"] = like(run, np.where(whole, earned, np.nan))
    fields["tests_total"] = like(run, np.where(whole, total, np.nan))
    if "correct" in fields:
        fields["correct"] = texts(fields["correct"]).mask(tests)
    if "score" in fields:
        mean = by_run.transform("mean").to_numpy() * (reading.max_score or 1)
        fields["score"] = texts(fields["score"]).mask(tests, texts(like(run, mean)))
    return np.asarray(tests & pd.Series(runs).duplicated().to_numpy())
