"""Reading a log from a file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError
from mastery.schemas.log import arranged, in_course
from mastery.schemas.log_columns import COLUMNS, NAMES, OUTCOMES, plain
from mastery.schemas.log_rows import Fields, Spelling, check_clocks, checked_rows, named_fields
from mastery.schemas.readers.containers import FilePath, errors_in, open_table
from mastery.schemas.readers.table import Table

Format = Literal["plain"]


@dataclass(frozen=True, kw_only=True)
class Reading(Spelling):
    """The options of `read_log`; docs/input.md describes each."""

    course: str | None = None
    default_course: str | None = None
    source: str | None = None
    format: Format | None = None
    skill_model: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_bad_rows: bool = False


class LogFile(NamedTuple):
    """A log, where in the file each of its rows stands, and what the user should be told."""

    log: pd.DataFrame
    unit: str
    places: NDArray[np.int64]
    notes: list[str]


def read_log(path: FilePath, **options: Any) -> pd.DataFrame:
    """Read a log from a file, or from standard input for `-`. The options are `Reading`'s."""
    return read_log_file(path, Reading(**options)).log


def read_log_file(path: FilePath, reading: Reading) -> LogFile:
    """Read a log, and keep the account of how it was read."""
    known = {name for names in NAMES.values() for name in names}
    known |= {plain(heading) for heading in reading.columns.values() if heading}
    with errors_in(path):
        table = open_table(path, known, reading.encoding, reading.sheet)
        faults = table.faults
        fields = _plain_fields(table, reading.columns)
        rows = checked_rows(fields, reading, faults)
        if "timestamp" in fields:
            check_clocks(rows, fields["timestamp"], faults)
        rows = arranged(rows, fields, faults, reading.source)
        notes = [*table.notes, _columns_used(fields)]
        if len(faults.rows):
            if not reading.skip_bad_rows or rows.empty:
                advice = "" if rows.empty else "\nTo go on without such rows, give --skip-bad-rows."
                raise InputError(faults.describe() + advice)
            notes.append(f"skipped {faults.describe()}")
        # A backup may well be empty, or hold only ungraded submissions.
        if list(table.cells.columns) != list(COLUMNS):
            _require_grades(rows)
        course = reading.course
        if course is None and rows["course"].isna().all():
            course = reading.default_course
        log = in_course(rows, course)
    if len(log) < len(rows):
        notes.append(f"left out {len(rows) - len(log):,} rows of other courses")
    return LogFile(log.reset_index(drop=True), faults.unit, log.index.to_numpy(np.int64), notes)


def _plain_fields(table: Table, wanted: Mapping[str, str]) -> Fields:
    return named_fields(table.cells, wanted)


def _columns_used(fields: Fields) -> str:
    used = [
        name if cells.name == name else f"{name} from {shown(cells.name)}"
        for name, cells in fields.items()
    ]
    return "using " + ", ".join(used)


def _require_grades(rows: pd.DataFrame) -> None:
    if rows.empty:
        raise InputError("nothing is graded: it holds no submissions")
    if not (rows[[*OUTCOMES, "type"]].notna().any(axis=None) or rows["void"].any()):
        raise InputError(f"nothing is graded: none of its {len(rows):,} submissions has an outcome")
