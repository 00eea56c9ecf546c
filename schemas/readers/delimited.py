"""CSV and its kin: commas, semicolons, tabs or bars, with perhaps a title above the header."""

import csv
import io
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from mastery.schemas.errors import InputError
from mastery.schemas.log_faults import Faults
from mastery.schemas.readers.table import ROWS_SEARCHED, Table, find_header, tidy_cells

_DELIMITERS = ",\t;|"
_CHARACTERS_SEARCHED = 1_000_000
_LARGEST_CELL = 2**31 - 1


def read_delimited(text: str, known: Collection[str]) -> Table:
    """Read a table from text. `known` holds the names by which to tell its header."""
    # A cell may hold a student's whole program.
    csv.field_size_limit(_LARGEST_CELL)
    top = list(islice(io.StringIO(text[:_CHARACTERS_SEARCHED], newline=""), ROWS_SEARCHED))
    readings = [(*_header(top, delimiter, known), delimiter) for delimiter in _DELIMITERS]
    _, header, lines, delimiter = max(readings, key=lambda reading: reading[0])
    body = text[sum(map(len, top[:lines])) :]
    faults = Faults("line")
    if columns := _regular_columns(body, delimiter, len(header)):
        places = pd.RangeIndex(lines + 1, lines + 1 + len(columns[0]))
        return Table(tidy_cells(header, columns, places), faults)
    rows = _rows(body, delimiter, lines + 1)
    width = len(header)
    long = [line for line, row in rows.items() if any(cell.strip() for cell in row[width:])]
    problem = f"more cells than the header's {width}; put quotes round a value with {delimiter!r}"
    faults.add_rows(long, problem)
    columns = [
        pa.array([row[at] if at < len(row) else "" for row in rows.values()], pa.large_string())
        for at in range(width)
    ]
    widths = pd.Series({line: len(row) for line, row in rows.items()}, dtype=np.int64)
    return Table(tidy_cells(header, columns, widths.index.astype(int)), faults, widths=widths)


def _header(
    top: list[str], delimiter: str, known: Collection[str]
) -> tuple[list[int], list[str], int]:
    reader = csv.reader(top, delimiter=delimiter, skipinitialspace=True)
    rows = [(row, reader.line_num) for row in reader]
    place, rank = find_header([row for row, _ in rows], known)
    return rank, *rows[place]


def _regular_columns(body: str, delimiter: str, width: int) -> list[Any] | None:
    """Read quickly if each line is one full row, so that a row's number gives its line."""
    quotes = body.count('"') if '"' in body else 0
    if quotes % 2 or (quotes and f'{delimiter} "' in body):
        return None
    names = list(map(str, range(width)))
    with suppress(pa.ArrowInvalid):
        table = arrow_csv.read_csv(
            pa.py_buffer(body.encode()),
            arrow_csv.ReadOptions(column_names=names),
            arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
        if not quotes or len(table) == body.count("\n") + (not body.endswith("\n")):
            return list(table.columns)
    return None


def _rows(body: str, delimiter: str, first: int, *, quoted: bool = True) -> dict[int, list[str]]:
    """Return each row under the line on which it starts."""
    reader = csv.reader(
        io.StringIO(body, newline=""),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    rows, line = {}, first
    try:
        for row in reader:
            rows[line] = row
            line = first + reader.line_num
    except csv.Error as error:
        # Many programs that write tabs never quote, and leave a student's own quotes as they are.
        if delimiter == "\t" and quoted:
            return _rows(body, delimiter, first, quoted=False)
        raise InputError(f"line {line}: a quote is not closed where its cell ends") from error
    return rows
