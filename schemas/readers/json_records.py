"""JSON and JSON Lines: objects, alone, in an array, or in an array that one object wraps."""

import re
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError
from mastery.schemas.log_faults import Faults
from mastery.schemas.readers.table import Table

# A comment is not JSON, and the message must say so, and not that a table lacks its columns.
_OPENING = re.compile(rb'\s*+(?:(?://|#|```).*+\s*+)*+(\{\s*["}]|\[\s*[\[\]{])')
_WRAPPERS = ("statements", "submissions", "data", "events", "records", "rows", "results", "items")
_CELLS_FOR_EACH_VALUE = 100
_UNREADABLE = (msgspec.DecodeError, RecursionError)

_decode = msgspec.json.Decoder().decode


def looks_like_json(data: bytes) -> bool:
    """Tell JSON from a table whose title happens to start with a bracket."""
    return _OPENING.match(data) is not None


def read_json(data: bytes) -> Table:
    """Read objects as rows. They are known by line in JSON Lines, and otherwise by count."""
    try:
        faults = Faults("object")
        placed = list(enumerate(_unwrapped(_decode(data)), 1))
    except _UNREADABLE as error:
        faults = Faults("line")
        placed = _lines(data, faults, error)
    for place, value in placed:
        if not isinstance(value, dict):
            faults.add_rows([place], f"expected a JSON object, got {shown(value)}")
    places = [place for place, value in placed if isinstance(value, dict)]
    records = [value for _, value in placed if isinstance(value, dict)]
    if not records and len(faults.rows):
        raise InputError(faults.describe())
    keys = len({key for record in records for key in record})
    # As a table, objects that share few keys would take memory far beyond the file's size.
    if keys * len(records) > _CELLS_FOR_EACH_VALUE * max(sum(map(len, records)), 100_000):
        raise InputError(f"its objects have {keys:,} different keys, and are not rows of a table")
    return Table(pd.DataFrame(records, np.array(places, np.int64), dtype=object), faults, records)


def _lines(data: bytes, faults: Faults, whole: Exception) -> list[tuple[int, Any]]:
    lines = data.splitlines()
    if not any(
        line.startswith((b"{", b"[")) and line.rstrip().endswith((b"}", b"]")) for line in lines
    ):
        at = re.search(r"byte (\d+)", str(whole))
        number = data.count(b"\n", 0, int(at[1]) if at else None) + 1
        raise InputError(f"line {number}: not valid JSON: {whole}")
    placed = []
    broken: dict[str, list[int]] = {}
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                placed += [(number, value) for value in _unwrapped(_decode(line))]
        except _UNREADABLE as error:
            broken.setdefault(str(error), []).append(number)
    for problem, numbers in broken.items():
        faults.add_rows(numbers, f"not valid JSON: {problem}")
    return placed


def _unwrapped(value: Any) -> list[Any]:
    # A Caliper envelope stays whole, since its events may refer to the entities beside them.
    if isinstance(value, dict) and "sensor" not in value and "student" not in value:
        for key in _WRAPPERS:
            inner = value.get(key)
            if isinstance(inner, list) and all(isinstance(each, dict) for each in inner):
                return inner
    return value if isinstance(value, list) else [value]
