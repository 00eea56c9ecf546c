"""A response matrix: a row for each student, and a column for each question."""

import re
from itertools import takewhile

import numpy as np
import pandas as pd

from mastery.schemas import log_cells
from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError
from mastery.schemas.log_cells import Numbers, texts
from mastery.schemas.log_columns import OUTCOMES, listed, match
from mastery.schemas.log_faults import Faults
from mastery.schemas.log_rows import Fields
from mastery.schemas.readers.reading import Reading
from mastery.schemas.readers.table import Table

# A bare number is no part of this, since "Sum 2" may be a question.
_SUMMARY = re.compile(
    r"(class|overall|grand|final)? ?(totals?|sum|average|avg|mean|median|percent(age)?|%)"
    r" ?(score|marks?|points|correct|%)? ?(\(.*\)|/ ?\d+)?:?"
)
_OF_THE_STUDENT = ("student", "course", "timestamp", "group", "assignment", "period")


def is_matrix(table: Table, reading: Reading) -> bool:
    """Whether no column names questions or outcomes, and all the others mostly hold marks."""
    named = match(list(table.cells.columns), reading.columns)
    if table.cells.shape[1] < 3 or not named.keys().isdisjoint(("question", "type", *OUTCOMES)):
        return False
    fields, questions, spare = _matrix_columns(table, reading)
    # Where students repeat, a column of words is more likely the question under another name.
    if spare and fields["student"].duplicated().any():
        return False
    for _, cells in questions.items():
        faults = Faults()
        log_cells.flags(cells, of_flags := Faults())
        log_cells.scores(cells, faults, out_of=reading.max_score)
        if min(len(faults.rows), len(of_flags.rows)) > len(cells) / 2:
            return False
    return questions.shape[1] > 1


def matrix_fields(table: Table, reading: Reading) -> Fields:
    """Read a response matrix. A blank is a question that the student did not answer."""
    fields, questions, spare = _matrix_columns(table, reading)
    if spare:
        table.notes.append(f"left out, as totals or words: {listed(spare)}")
    students = texts(fields["student"])
    if students.isin(["0", "1"]).all() and students.duplicated().any():
        raise InputError(f"column {shown(students.name)} holds marks: add a column of students")
    if questions.columns.has_duplicates or "" in questions.columns:
        name = questions.columns[questions.columns.duplicated() | (questions.columns == "")][0]
        raise InputError(f"column {shown(name)}: each question needs a heading of its own")
    of_flags, of_scores = Faults(), Faults()
    marks = {name: log_cells.flags(questions[name], of_flags) for name in questions.columns}
    outcome, faults = "correct", of_flags
    if len(of_flags.rows) or reading.max_score:
        scale = reading.max_score
        shares = {
            name: log_cells.scores(questions[name], of_scores, out_of=scale) for name in marks
        }
        if scale or len(of_scores.rows) < len(of_flags.rows):
            outcome, faults = "score", of_scores
            marks = {name: share * (scale or 1) for name, share in shares.items()}
    table.faults.absorb(faults, excused=pd.Index([]))
    return by_cell(fields, outcome, marks)


def _matrix_columns(table: Table, reading: Reading) -> tuple[Fields, pd.DataFrame, list[str]]:
    """Return the students' columns, the questions', and the names of what is neither."""
    cells = table.cells
    if cells.shape[1] < 2:
        raise InputError("expected a column of students, and one for each question")
    named = match(list(cells.columns), reading.columns)
    named = {name: heading for name, heading in named.items() if name in _OF_THE_STUDENT}
    fields = {name: cells[heading] for name, heading in named.items()}
    is_question = ~cells.columns.isin(named.values())
    if "student" not in fields or cells.columns[0] == "":
        fields.setdefault("student", cells.iloc[:, 0])
        is_question[0] = False
    spare = [
        str(heading)
        for heading, column in cells.loc[:, is_question].items()
        if _is_summary(heading) or log_cells.is_prose(column)
    ]
    questions = cells.loc[:, is_question & ~cells.columns.isin(spare)]
    footer = list(takewhile(_is_summary, fields["student"].iloc[::-1]))
    end = len(cells) - len(footer)
    fields = {name: column.iloc[:end] for name, column in fields.items()}
    return fields, questions.iloc[:end], [*spare, *footer]


def _is_summary(label: object) -> bool:
    return _SUMMARY.fullmatch(" ".join(str(label).lower().replace("_", " ").split())) is not None


def by_cell(fields: Fields, outcome: str, marks: dict[str, Numbers]) -> Fields:
    """Make a row of each marked cell, student by student and from left to right."""
    if not marks:
        raise InputError("nothing is graded: no column holds a question's marks")
    grid = np.column_stack(list(marks.values()))
    rows, columns = np.nonzero(~np.isnan(grid))
    fields = {name: cells.iloc[rows] for name, cells in fields.items()}
    index = fields["student"].index
    questions = pd.array(list(marks), dtype="str").take(columns)
    fields["question"] = pd.Series(questions, index, name="the headings")
    fields[outcome] = pd.Series(grid[rows, columns], index, name="the cells")
    return fields
