"""The grades report of a Moodle quiz, which has a row for each attempt at the whole quiz."""

import re
from pathlib import PurePath

import numpy as np
import pandas as pd

from mastery.schemas import log_cells
from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError
from mastery.schemas.log_cells import Cells, Numbers, texts
from mastery.schemas.log_columns import narrow
from mastery.schemas.log_faults import Faults, Mask
from mastery.schemas.log_rows import Fields
from mastery.schemas.log_times import times
from mastery.schemas.readers.grids import by_cell
from mastery.schemas.readers.reading import Reading
from mastery.schemas.readers.table import Table, only

# "Q. 1 /0.79", where the letter depends on the site's language.
_QUESTION = re.compile(r"\w\.[\s_]*(\d+)[\s_]*/[\s_]*(\d+(?:[.,]\d+)?)")
_UNMARKED = ("requires grading", "not yet graded")
# Moodle calls the file "PY101-Loops-grades.csv", and a browser numbers a second download of it.
_AFTER_THE_QUIZ = re.compile(r"(-grades ?(\(\d+\)|-\d+)?)?(\.[a-z][a-z0-9]{1,6})*$", re.IGNORECASE)


def is_moodle(table: Table) -> bool:
    """Whether any column is headed as a question of a Moodle quiz."""
    return any(_QUESTION.fullmatch(narrow(heading)) for heading in table.cells.columns)


def moodle_fields(table: Table, reading: Reading) -> Fields:
    """Read a quiz's grades report. A question that has no mark yet is left for a later export."""
    identities = table.optional(email="Email address", id="ID number", user="Username")
    filled = [cells for cells in identities.values() if cells.empty or cells.notna().any()]
    fields = {"student": filled[0]} if filled else {}
    fields = table.with_chosen(fields | table.timed("Completed"), reading.columns)
    if "student" not in fields:
        raise InputError("no email address or ID number: give --column student=HEADING")
    is_average = texts(table.cells.iloc[:, 0]).str.contains("average", case=False)
    wanted = ~(is_average & fields["student"].isna()).to_numpy()
    if "timestamp" in fields:
        unfinished = wanted & texts(fields["timestamp"]).fillna("-").isin(["-"]).to_numpy()
        table.note(unfinished, "attempts left out as not finished")
        wanted &= ~unfinished
    fields = by_cell(only(fields, wanted), "score", _marks(table, wanted))
    if "event_id" not in fields and (ids := _event_ids(table, fields, reading)) is not None:
        fields["event_id"] = ids
    if quiz := _quiz(table, reading):
        fields["question"] = f"{quiz} " + fields["question"]
    return fields


def _marks(table: Table, wanted: Mask) -> dict[str, Numbers]:
    marks = {}
    for heading, cells in table.cells[wanted].items():
        found = _QUESTION.fullmatch(narrow(heading))
        if found and (most := float(found[2].replace(",", "."))):
            text = texts(cells)
            earned = log_cells.numbers(text.mask(text.str.lower().isin(_UNMARKED)), table.faults)
            table.faults.add(cells, earned > most, f"a mark up to {most:g}")
            if int(found[1]) in marks:
                raise InputError(f"column {shown(heading)}: two questions have this number")
            marks[int(found[1])] = np.clip(earned / most, 0, 1)
    return {f"Q. {number}": marks[number] for number in sorted(marks)}


def _quiz(table: Table, reading: Reading) -> str:
    """Every quiz has a Q. 1, and nothing inside the report says which quiz it is of."""
    if reading.source is not None:
        return reading.source
    if table.path is None:
        raise InputError("a Moodle report does not name its quiz: give --source NAME")
    quiz = _AFTER_THE_QUIZ.sub("", PurePath(table.path).name, count=1)
    if reading.for_sending:
        raise InputError(
            "a Moodle report does not say which quiz it is of, and two quizzes can share a file "
            f"name: give --source NAME, such as {shown(quiz)} if no other quiz goes by that"
        )
    table.notes.append(f"questions are named as {shown(f'{quiz} Q. 1')}; --source names the quiz")
    return quiz


def _event_ids(table: Table, fields: Fields, reading: Reading) -> Cells | None:
    """Know an attempt by its start and its end, so that a renamed file does not count again.

    The end alone would not do: Moodle closes all overdue attempts in the same minute.
    """
    started = table.timed("Started on", "Started")
    if not started or "timestamp" not in fields:
        return None
    start, end = (
        times(cells, Faults(), None, reading.date_order).dt.strftime("%Y-%m-%dT%H:%M:%S")
        for cells in (started["timestamp"].loc[fields["student"].index], fields["timestamp"])
    )
    ids = start + "/" + end + " " + fields["question"]
    keys = pd.DataFrame({"student": texts(fields["student"]).array, "id": ids.array})
    earlier = keys.groupby(["student", "id"], dropna=False).cumcount().astype("str")
    return (ids + " #" + earlier.set_axis(ids.index)).rename("the times")
