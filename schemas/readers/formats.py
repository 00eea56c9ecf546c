"""The layouts that a log may have, and how each is known."""

from collections.abc import Callable
from dataclasses import replace

from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError
from mastery.schemas.log_columns import NAMES, plain
from mastery.schemas.log_rows import Fields, named_fields
from mastery.schemas.readers import grids, moodle, progsnap, statements, tutors
from mastery.schemas.readers.reading import Format, Reading
from mastery.schemas.readers.table import Table

_DATASHOP = ("Anon Student Id", "Problem Name", "Step Name")
_SIGNATURES: dict[Format, tuple[str, ...]] = {
    "assistments": ("order_id", "user_id", "problem_id", "correct"),
    "datashop-steps": (*_DATASHOP, "First Attempt"),
    "kdd": (*_DATASHOP, "Correct First Attempt"),
    "datashop-transactions": (*_DATASHOP, "Outcome"),
    "progsnap2": ("EventType", "SubjectID"),
}
_READERS: dict[Format, Callable[[Table, Reading], Fields]] = {
    "plain": lambda table, reading: named_fields(table.cells, reading.columns),
    "assistments": tutors.assistments_fields,
    "datashop-steps": tutors.datashop_fields,
    "datashop-transactions": tutors.datashop_fields,
    "kdd": tutors.datashop_fields,
    "progsnap2": progsnap.progsnap_fields,
    "moodle": moodle.moodle_fields,
    "matrix": grids.matrix_fields,
    "xapi": statements.xapi_fields,
    "caliper": statements.caliper_fields,
}
KNOWN_HEADINGS = frozenset(
    plain(name)
    for names in (*NAMES.values(), *_SIGNATURES.values(), ("Email address", "ID number"))
    for name in names
)


def with_format(table: Table, reading: Reading) -> Reading:
    """Settle the format: the one that was named, or else the one that the columns show."""
    if reading.format is not None and reading.format not in _READERS:
        raise InputError(f"--format: {shown(reading.format)} is not one of {', '.join(_READERS)}")
    name = reading.format or _recognised(table, reading)
    # These formats state their own scale.
    scale = None if name in ("moodle", "xapi", "caliper") else reading.max_score
    return replace(reading, format=name, max_score=scale)


def format_fields(table: Table, reading: Reading) -> Fields:
    """Turn a table in this format into a column of cells for each field."""
    return _READERS[reading.format or "plain"](table, reading)


def _recognised(table: Table, reading: Reading) -> Format:
    if statements.is_xapi(table):
        return "xapi"
    if statements.is_caliper(table):
        return "caliper"
    headings = {plain(heading) for heading in table.cells.columns}
    for name, signature in _SIGNATURES.items():
        if headings.issuperset(map(plain, signature)):
            return name
    if moodle.is_moodle(table):
        return "moodle"
    return "matrix" if grids.is_matrix(table, reading) else "plain"
