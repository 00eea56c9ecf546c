"""Holds a table's rows to the rules of the events, a whole column at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from mastery.schemas import log_cells
from mastery.schemas.clock import allowed_times
from mastery.schemas.erasure import CourseErasureType, ErasureType
from mastery.schemas.errors import InputError
from mastery.schemas.log_cells import Cells
from mastery.schemas.log_columns import COLUMNS, OUTCOMES, find, listed, match, plain
from mastery.schemas.log_faults import Faults, Mask
from mastery.schemas.log_times import DateOrder, times

Fields = dict[str, Cells]

NO_OUTCOME = "no outcome: give correct, score, or tests_passed and tests_total"
NO_TOTAL = "missing, though tests_passed is given"
_STUDENT_ERASURES = get_args(ErasureType)
_COURSE_ERASURES = get_args(CourseErasureType)
_TYPES = (*_STUDENT_ERASURES, *_COURSE_ERASURES, "void")
_KEPT_IN_ERASURES = ("type", "course", "student", "student_hash")


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """What a table's cells cannot say about themselves."""

    columns: Mapping[str, str] = field(default_factory=dict)
    max_score: float | None = None
    timezone: str | None = None
    date_order: DateOrder | None = None
    skill_separator: str | None = None

    def __post_init__(self) -> None:
        if self.max_score is not None and not 0 < self.max_score < np.inf:
            raise InputError(f"--max-score: expected a number above 0, got {self.max_score}")


def named_fields(cells: pd.DataFrame, wanted: Mapping[str, str]) -> Fields:
    """Pick out the columns of a plain log by their headings."""
    headings = list(cells.columns)
    fields = {name: cells[heading] for name, heading in match(headings, wanted).items()}
    clock, day = fields.get("timestamp"), find(headings, "date")
    if clock is not None and day and plain(clock.name) == "time" and "timestamp" not in wanted:
        clock = log_cells.texts(clock)
        if clock.str.match(r"\d\d?:").any():
            days = log_cells.texts(cells[day]).str.removesuffix("T00:00:00")
            fields["timestamp"] = (
                (days + " " + clock).fillna(days).rename(f"{day} and {clock.name}")
            )
    withdraws = "type" in fields or "void" in fields
    for needed in (("student", "student_hash"), ("question",), OUTCOMES):
        if fields.keys().isdisjoint(needed) and not withdraws:
            what = "nothing is graded: " if needed is OUTCOMES else ""
            names = "correct, score or tests_passed" if needed is OUTCOMES else needed[0]
            raise InputError(
                f"{what}there is no column for {names} among {listed(headings)}; "
                f"name it with --column {needed[0]}=HEADING"
            )
    return fields


def checked_rows(fields: Fields, spelling: Spelling, faults: Faults) -> pd.DataFrame:
    """Return a log's columns, with the fields' index. What is wrong goes to `faults`."""
    index = next(iter(fields.values())).index
    absent = [name for name in COLUMNS if name not in fields or name == "student_hash"]
    read: dict[str, Any] = dict.fromkeys(COLUMNS) | {n: _blank(n, len(index)) for n in absent}
    if "type" in fields:
        read["type"] = _types(fields["type"], faults)
    erasure = np.asarray(pd.notna(read["type"]))
    # Nothing refuses a void or an erasure, except a fault in the fields that it needs.
    of_voids, of_answers = Faults(faults.unit), Faults(faults.unit)
    _read_ids(fields, read, erasure, (faults, of_voids, of_answers))
    for name, found in (("void", of_voids), ("assisted", of_answers)):
        if name in fields:
            read[name] = log_cells.flags(fields[name], found) == 1
    if "revision" in fields:
        read["revision"] = np.nan_to_num(log_cells.counts(fields["revision"], of_voids)).astype(int)
    if "timestamp" in fields:
        cells = fields["timestamp"]
        read["timestamp"] = times(cells, of_answers, spelling.timezone, spelling.date_order).array
    if "skills" in fields:
        read["skills"] = log_cells.skills(fields["skills"], of_answers, spelling.skill_separator)
    _read_outcomes(fields, read, spelling, of_answers)

    def require(name: str, where: Mask, found: Faults, why: str = "") -> None:
        heading = fields[name].name if name in fields else name
        found.add_rows(index[where & np.asarray(pd.isna(read[name]))], f"missing{why}", heading)

    whole_course = np.asarray(read["type"].isin(_COURSE_ERASURES))
    hashed = erasure & np.asarray(pd.notna(read["student_hash"]))
    voiding = np.asarray(read["type"].isin(["void"]))
    require("student", ~whole_course & ~hashed & ~voiding, faults)
    require("event_id", voiding, faults)
    if "student" in fields:
        named = voiding & np.asarray(pd.notna(read["student"]))
        faults.add(fields["student"], named, "none beside type void; use a void column")
    require("course", whole_course, faults)
    require("question", ~erasure & ~read["void"], of_answers)
    corrects = read["void"] | (read["revision"] > 0)
    require("event_id", corrects, of_voids, ", and a void or a revision must say which one")
    faults.absorb(of_voids, excused=index[erasure])
    faults.absorb(of_answers, excused=index[erasure | read["void"]])
    spoiled = read["void"] & index.isin(of_answers.rows)
    _clear_unused(read, erasure, whole_course, voiding, spoiled)
    return pd.DataFrame(read, index=index, copy=False)


def check_clocks(rows: pd.DataFrame, cells: Cells, faults: Faults) -> None:
    """Refuse the times that a worker would refuse, before anything is sent."""
    moments, answers = rows["timestamp"], ~rows["void"]
    earliest, latest = allowed_times()
    faults.add(cells, answers & (moments < earliest), f"a time since {earliest.year}")
    faults.add(cells, answers & (moments > latest), "a time that is not in the future")


def _blank(name: str, rows: int) -> Any:
    dtype = COLUMNS[name]
    if dtype == "str":
        return pd.array(pa.nulls(rows, pa.large_string()), dtype="str")
    if dtype == "object":
        return np.fromiter([()], object).repeat(rows)
    if dtype in ("bool", "int64"):
        return np.zeros(rows, dtype)
    missing: Any = pd.Series([None], dtype=dtype).array
    missing = missing.repeat(rows)
    return np.array(missing) if dtype == "float64" else missing


def _types(cells: Cells, faults: Faults) -> Any:
    types = log_cells.texts(cells)
    known = types.isin(_TYPES)
    names = ", ".join(("submission", *_TYPES))
    bad = types.notna() & ~known & (types != "submission")
    faults.add(cells, bad, f"one of {names}; to ignore the column, give --column type=")
    return types.where(known).array


def _read_ids(
    fields: Fields, read: dict[str, Any], erasure: Mask, faults: tuple[Faults, Faults, Faults]
) -> None:
    of_all, of_voids, of_answers = faults
    of_students = Faults()
    homes = {"course": of_all, "student": of_students, "event_id": of_voids}
    for name in ("course", "student", "question", "event_id", "group", "assignment", "period"):
        if name in fields:
            any_length = erasure if name == "student" else False
            found = homes.get(name, of_answers)
            read[name] = log_cells.ids(fields[name], found, any_length=any_length).array
    index = next(iter(fields.values())).index
    of_all.absorb(of_students, excused=index[np.asarray(read["type"].isin(_COURSE_ERASURES))])
    if "student_hash" in fields and erasure.any():
        hashes = log_cells.texts(fields["student_hash"])
        hashes = hashes.where(np.asarray(read["type"].isin(_STUDENT_ERASURES)))
        bad = hashes.notna() & ~hashes.str.fullmatch(r"[0-9a-f]{72}")
        of_all.add(hashes, bad, "72 hexadecimal digits")
        read["student_hash"] = hashes.array


def _read_outcomes(
    fields: Fields, read: dict[str, Any], spelling: Spelling, faults: Faults
) -> None:
    index = next(iter(fields.values())).index
    if fields.keys().isdisjoint(OUTCOMES):
        faults.add_rows(index[~read["void"]], NO_OUTCOME)
    if "correct" in fields:
        cells = fields["correct"]
        advice = "if the column holds marks, give --column score=HEADING"
        values = log_cells.flags(cells, faults, advice=advice)
        read["correct"] = pd.arrays.BooleanArray(values == 1, np.isnan(values))
    if "score" in fields:
        out_of: Any = spelling.max_score
        if out_of is None and "max_score" in fields:
            out_of = log_cells.numbers(fields["max_score"], faults)
            unscaled = np.isnan(out_of) & ~np.isnan(log_cells.numbers(fields["score"], Faults()))
            faults.add_rows(index[unscaled], "missing", fields["max_score"].name)
        read["score"] = log_cells.scores(fields["score"], faults, out_of=out_of)
    for name in ("tests_passed", "tests_total"):
        if name in fields:
            read[name] = log_cells.counts(fields[name], faults)
    if "tests_passed" in fields:
        passed = read["tests_passed"]
        faults.add(fields["tests_passed"], passed > read["tests_total"], "at most tests_total")
        if "tests_total" not in fields:
            faults.add_rows(index[~np.isnan(passed)], NO_TOTAL, "tests_total")


def _clear_unused(
    read: dict[str, Any], erasure: Mask, whole_course: Mask, voiding: Mask, spoiled: Mask
) -> None:
    """Blank what an erasure does not have, and the answer in a void that spells it badly."""
    if not (erasure.any() or spoiled.any()):
        return
    for name in COLUMNS:
        if name in _KEPT_IN_ERASURES:
            unused = whole_course & (name == "student")
        elif name == "event_id":
            unused = erasure & ~voiding
        else:
            unused = erasure | (spoiled & (name not in ("revision", "void")))
        read[name] = read[name].copy()
        read[name][unused] = _blank(name, int(unused.sum()))
