"""Reading a Q-matrix: long, with a row for each question and skill, or wide, with a column each."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from mastery.schemas import limits, log_cells
from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError
from mastery.schemas.log_columns import NAMES, find, listed, plain
from mastery.schemas.log_faults import Faults
from mastery.schemas.readers.containers import FilePath, errors_in, open_table
from mastery.schemas.readers.table import Table

QMatrix = dict[str, tuple[str, ...]]

_TICKS = dict.fromkeys("x\N{CHECK MARK}\N{HEAVY CHECK MARK}", 1.0)
_LONG_FORM = "in the long form, name the columns question and skill"
_DIGITS = re.compile(r"\d+")
_KNOWN = {*NAMES["question"], *NAMES["skills"]}


def read_q_matrix(
    source: FilePath | pd.DataFrame,
    *,
    skill_separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    on_bad_rows: Callable[[str], None] | None = None,
) -> QMatrix:
    """Return each question's skills. A question that has none is left out.

    Bad rows are an error, unless `on_bad_rows` is there to be told of them.
    """
    if isinstance(source, pd.DataFrame):
        # A wide DataFrame often has its questions in the index.
        labelled = source.index.name is not None or source.index.dtype.kind not in "iu"
        cells = source.rename(columns=str)
        cells = cells.reset_index(drop=not labelled or source.index.name in cells)
        return _read(Table(cells, Faults()), skill_separator, on_bad_rows)
    with errors_in(source):
        table = open_table(source, _KNOWN, encoding, sheet)
        if table.records is None:
            _require_header(table.cells)
        return _read(table, skill_separator, on_bad_rows)


def _require_header(cells: pd.DataFrame) -> None:
    """A first row that looks like the rest would be taken for headings, and its question lost."""
    if cells.shape[1] < 2 or not _KNOWN.isdisjoint(map(plain, cells.columns)):
        return
    question, skill = cells.columns[:2]
    questions, skills = (log_cells.texts(cells.iloc[:, place]).dropna() for place in (0, 1))
    alike = _DIGITS.sub("0", question) in {_DIGITS.sub("0", name) for name in questions}
    if alike or (cells.shape[1] == 2 and (skills == skill).any()):
        raise InputError(
            f"the first row, {listed(cells.columns)}, looks like a question and not like "
            "headings: put a row such as question,skill above it"
        )


def _read(
    table: Table, separator: str | None, on_bad_rows: Callable[[str], None] | None
) -> QMatrix:
    cells, faults = _from_mapping(table), table.faults
    headings = list(cells.columns)
    if len(headings) < 2:
        raise InputError(
            "expected the columns question and skill, or question and one for each skill; "
            f"found {listed(headings)}"
        )
    if cells.columns.has_duplicates:
        raise InputError(
            f"two columns are named {shown(cells.columns[cells.columns.duplicated()][0])}"
        )
    question = find(headings, *NAMES["question"]) or headings[0]
    questions = log_cells.ids(cells[question], faults)
    faults.add_rows(cells.index[questions.isna()], "missing", question)
    others = cells.drop(columns=question)
    if skill := _skill_column(others):
        tags = list(log_cells.skills(cells[skill], faults, separator))
        # A wide Q-matrix that was melted has a row for each cell, the zeros among them.
        if weight := find(others.columns, "value", "weight", "required"):
            unused = log_cells.flags(cells[weight], Faults(), words=_TICKS) == 0
            tags = [() if zero else names for names, zero in zip(tags, unused, strict=True)]
    else:
        again = questions.duplicated() & questions.notna()
        faults.add(questions, again, f"one row for each question; {_LONG_FORM}")
        tags = _ticked(others, faults)
    found: dict[str, dict[str, None]] = {}
    for name, skills, bad in zip(questions, tags, cells.index.isin(faults.rows), strict=True):
        if skills and not bad:
            found.setdefault(name, {}).update(dict.fromkeys(skills))
    most = limits.SKILLS_ON_A_QUESTION
    crowded = [name for name, skills in found.items() if len(skills) > most]
    faults.add(questions, questions.isin(crowded), f"a question with at most {most} skills")
    if len(faults.rows):
        if on_bad_rows is None or not found:
            raise InputError(faults.describe())
        on_bad_rows(faults.describe())
    if not found:
        raise InputError("no question has a skill")
    return {name: tuple(skills) for name, skills in found.items() if len(skills) <= most}


def _from_mapping(table: Table) -> pd.DataFrame:
    """Read `{"q1": ["loops"], "q2": "lists"}` as the long form."""
    records = table.records or []
    if len(records) != 1 or find(records[0], *NAMES["question"]):
        return table.cells
    cells = pd.DataFrame(list(records[0].items()), columns=["question", "skill"], dtype=object)
    table.faults.unit = "key"
    return cells.set_axis(cells.index + 1)


def _skill_column(cells: pd.DataFrame) -> str | None:
    """Find the column of skills' names, which a wide Q-matrix does not have."""
    named = find(cells.columns, *NAMES["skills"])
    if named and len(cells.columns) == 1:
        return named
    faults = Faults()
    ticks = [log_cells.flags(cells[heading], faults, words=_TICKS) for heading in cells]
    if named:
        return named if len(faults.rows) else None
    only_names = len(ticks) == 1 and len(faults.rows) > np.sum(ticks[0] >= 0)
    return str(cells.columns[0]) if only_names else None


def _ticked(cells: pd.DataFrame, faults: Faults) -> list[tuple[str, ...]]:
    # pandas and R write their row numbers under an empty heading.
    cells = cells.drop(columns="") if cells.columns[0] == "" and len(cells.columns) > 1 else cells
    for heading in cells.columns:
        if not 0 < len(heading) <= limits.ID_CHARACTERS:
            longest = limits.ID_CHARACTERS
            raise InputError(
                f"column {shown(heading)}: a skill's name has 1 to {longest} characters"
            )
    marked = [name for name in cells.columns if not log_cells.is_prose(cells[name])]
    # Beside several skills, a column of words is the question's text or a note.
    cells = cells[marked] if len(marked) > 1 else cells
    ticks = [
        log_cells.flags(cells[name], faults, advice=_LONG_FORM, words=_TICKS) for name in cells
    ]
    names = cells.columns.to_numpy(object)
    return [tuple(names[row]) for row in np.column_stack(ticks) == 1]
