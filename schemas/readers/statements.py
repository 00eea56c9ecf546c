"""Files of xAPI statements or Caliper events."""

from collections.abc import Callable, Sequence
from typing import Any

from mastery.schemas.decoding import Input
from mastery.schemas.errors import InputError
from mastery.schemas.log import input_rows
from mastery.schemas.log_rows import Fields
from mastery.schemas.readers.caliper import from_event
from mastery.schemas.readers.quiz_totals import total_among
from mastery.schemas.readers.reading import Reading
from mastery.schemas.readers.table import Table
from mastery.schemas.readers.xapi import from_statement
from mastery.schemas.submission import Submission
from mastery.schemas.voiding import Voiding, void_of


def is_xapi(table: Table) -> bool:
    """Whether these are statements, bare or each wrapped as Learning Locker exports them."""
    keys = set(table.cells.columns) if table.records else set()
    return {"actor", "verb"} <= keys or ("statement" in keys and "student" not in keys)


def is_caliper(table: Table) -> bool:
    """Whether these are Caliper's events or envelopes."""
    keys = set(table.cells.columns) if table.records else set()
    return {"sensor", "data"} <= keys or {"actor", "action", "eventTime"} <= keys


def xapi_fields(table: Table, reading: Reading) -> Fields:
    """Read the answers among xAPI statements."""
    nothing = (
        "no statement reports an answer to a question (the verb answered or evaluated); "
        "a whole quiz's total is not one"
    )
    return _fields(table, lambda record: from_statement(record.get("statement", record)), nothing)


def caliper_fields(table: Table, reading: Reading) -> Fields:
    """Read the grades among Caliper events."""
    return _fields(table, from_event, "there is no GradeEvent")


def _fields(
    table: Table, read: Callable[[Any], Sequence[Submission | Voiding]], nothing: str
) -> Fields:
    if table.records is None:
        raise InputError("xAPI and Caliper files are JSON, and this is not")
    found: list[tuple[int, Submission | Voiding]] = []
    refused: dict[str, list[int]] = {}
    for place, record in zip(table.cells.index, table.records, strict=True):
        try:
            found += [(place, event) for event in read(record)]
        except InputError as error:
            refused.setdefault(str(error), []).append(place)
    for problem, places in refused.items():
        table.faults.add_rows(places, problem)
    answers = [event for _, event in found if isinstance(event, Submission)]
    students = {answer.event_id: answer.student for answer in answers}
    is_total = total_among(answers)
    kept: list[tuple[int, Input]] = []
    for place, event in found:
        if isinstance(event, Submission):
            if not is_total(event):
                kept.append((place, event))
        elif student := students.get(event.event_id):
            kept.append((place, void_of(event.course, student, event.event_id)))
        else:
            kept.append((place, event))
    if not kept and not len(table.faults.rows):
        raise InputError(f"nothing is graded: {nothing}")
    unused = ~table.cells.index.isin([*(place for place, _ in kept), *table.faults.rows])
    table.note(unused, f"{table.faults.unit}s left out as totals or not answers")
    rows = input_rows([event for _, event in kept]).set_axis([place for place, _ in kept])
    return {name: rows[name] for name in rows.columns if name != "course"}
