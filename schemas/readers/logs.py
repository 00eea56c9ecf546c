"""Reading a log from a file."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError
from mastery.schemas.log import arranged, from_inputs, in_course
from mastery.schemas.log_columns import COLUMNS, OUTCOMES, plain
from mastery.schemas.log_rows import NO_OUTCOME, NO_TOTAL, Fields, check_clocks, checked_rows
from mastery.schemas.readers.containers import FilePath, errors_in, open_table
from mastery.schemas.readers.formats import KNOWN_HEADINGS, format_fields, with_format
from mastery.schemas.readers.reading import Reading
from mastery.schemas.readers.table import Table

_KNOWN_AS_A_WHOLE = (
    "some rows have neither an event id nor a time, so a later export that repeats them would "
    "count them again; if this log will grow, give it the same --source NAME each time"
)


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
    with errors_in(path):
        found = _read(path, reading)
    # Arrow would keep the pages that held the file's cells, which are twice the log's size.
    pa.default_memory_pool().release_unused()
    return found


def _read(path: FilePath, reading: Reading) -> LogFile:
    known = KNOWN_HEADINGS | {plain(heading) for heading in reading.columns.values() if heading}
    table = open_table(path, known, reading.encoding, reading.sheet)
    table.path = str(path) if Path(path).is_file() else None
    faults = table.faults
    if table.records == []:
        return LogFile(from_inputs([]), faults.unit, np.empty(0, np.int64), ["it is empty"])
    reading = with_format(table, reading)
    fields = format_fields(table, reading)
    rows = checked_rows(fields, reading, faults)
    if reading.format == "plain":
        _check_stated(table, fields, rows)
    if "timestamp" in fields:
        check_clocks(rows, fields["timestamp"], faults)
    if reading.for_sending and reading.source is None and _has_unidentified(rows):
        table.notes.append(_KNOWN_AS_A_WHOLE)
    rows = arranged(rows, fields, faults, reading.source)
    notes = [_how_read(fields, reading), *table.notes]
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
        notes.append(f"rows of other courses left out: {len(rows) - len(log):,}")
    return LogFile(log.reset_index(drop=True), faults.unit, log.index.to_numpy(np.int64), notes)


def _check_stated(table: Table, fields: Fields, rows: pd.DataFrame) -> None:
    """An empty outcome is an ungraded submission, but one that is not there at all is a slip."""
    answers = (rows["type"].isna() & ~rows["void"]).to_numpy()
    names = fields.keys() & {*OUTCOMES, "tests_total"}
    stated = {name: table.states(str(fields[name].name)) for name in names}
    if outcomes := [stated[name] for name in OUTCOMES if name in stated]:
        table.faults.add_rows(rows.index[answers & ~np.any(outcomes, axis=0)], NO_OUTCOME)
    if "tests_total" in stated:
        lacking = answers & rows["tests_passed"].notna().to_numpy() & ~stated["tests_total"]
        table.faults.add_rows(rows.index[lacking], NO_TOTAL, "tests_total")


def _has_unidentified(rows: pd.DataFrame) -> bool:
    return bool(rows[["type", "event_id", "timestamp"]].isna().all(axis=1).any())


def _how_read(fields: Fields, reading: Reading) -> str:
    if reading.format in ("xapi", "caliper"):
        return f"read as {reading.format}"
    used = [
        name if cells.name == name else f"{name} from {shown(cells.name)}"
        for name, cells in fields.items()
    ]
    layout = "" if reading.format == "plain" else f"read as {reading.format}, "
    return f"{layout}using {', '.join(used)}"


def _require_grades(rows: pd.DataFrame) -> None:
    if rows.empty:
        raise InputError("nothing is graded: it holds no submissions")
    if not (rows[[*OUTCOMES, "type"]].notna().any(axis=None) or rows["void"].any()):
        raise InputError("nothing is graded: none of its submissions has an outcome")
