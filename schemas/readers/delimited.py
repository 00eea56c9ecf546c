"""CSV and its kin: commas, semicolons, tabs or bars, with perhaps a title above the header."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from mastery.schemas.errors import InputError
from mastery.schemas.log_faults import Faults
from mastery.schemas.readers.table import ROWS_SEARCHED, Rank, Table, find_header, tidy_cells

_DELIMITERS = ",\t;|"
_BYTES_SEARCHED = 1_000_000
_ROWS_AT_A_TIME = 2000
# In smaller blocks the columns share pages, and those that a log drops free no memory.
_BLOCK_BYTES = 16 * 2**20
_LARGEST_CELL = 2**31 - 1


class _Body(NamedTuple):
    """The rows below the header. They are known by where they `start`, which spares a copy."""

    data: bytes
    start: int
    first_line: int
    delimiter: str
    width: int


def read_delimited(data: bytes, known: Collection[str]) -> Table:
    """Read a table from UTF-8. `known` holds the names by which to tell its header."""
    # A cell may hold a student's whole program.
    csv.field_size_limit(_LARGEST_CELL)
    top = data[:_BYTES_SEARCHED].splitlines(keepends=True)[:ROWS_SEARCHED]
    readings = [(*_header(top, delimiter, known), delimiter) for delimiter in _DELIMITERS]
    _, header, lines, delimiter = max(readings, key=lambda reading: reading[0])
    body = _Body(data, sum(map(len, top[:lines])), lines + 1, delimiter, len(header))
    if columns := _regular_columns(body):
        places = pd.RangeIndex(body.first_line, body.first_line + len(columns[0]))
        return Table(tidy_cells(header, columns, places), Faults("line"))
    try:
        return _irregular_table(header, body, csv.QUOTE_MINIMAL)
    except InputError:
        # Many programs that write tabs never quote, and leave a student's own quotes as they are.
        if delimiter != "\t":
            raise
        return _irregular_table(header, body, csv.QUOTE_NONE)


def _header(
    top: list[bytes], delimiter: str, known: Collection[str]
) -> tuple[Rank, list[str], int]:
    """Return the header under this delimiter: its rank, its cells, and its last line."""
    # The last of these lines may stop in the middle of a letter.
    lines = (line.decode(errors="ignore") for line in top)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = [(row, reader.line_num) for row in reader]
    place, rank = find_header([row for row, _ in rows], known)
    return rank, *rows[place]


def _regular_columns(body: _Body) -> list[Any] | None:
    """Read quickly if each line is one full row, so that a row's number gives its line."""
    data, start = body.data, body.start
    quotes = data.count(b'"', start) if b'"' in data else 0
    if quotes % 2 or (quotes and f'{body.delimiter} "'.encode() in data):
        return None
    types = dict.fromkeys(map(str, range(body.width)), pa.large_string())
    with suppress(pa.ArrowInvalid):
        table = arrow_csv.read_csv(
            pa.py_buffer(data)[start:],
            arrow_csv.ReadOptions(
                column_names=list(types),
                use_threads=len(data) > _BLOCK_BYTES,
                block_size=_BLOCK_BYTES,
            ),
            arrow_csv.ParseOptions(delimiter=body.delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=types, null_values=[""], strings_can_be_null=True
            ),
        )
        if not quotes or len(table) == data.count(b"\n", start) + (not data.endswith(b"\n")):
            return list(table.columns)
    return None


def _irregular_table(header: list[str], body: _Body, quoting: Any) -> Table:
    """Read rows that may be short, too long, or of several lines."""
    width, rows = body.width, _rows(body, quoting)
    lines, widths, too_long = [], [], []
    chunks: list[list[Any]] = [[] for _ in header]
    while batch := list(islice(rows, _ROWS_AT_A_TIME)):
        for line, row in batch:
            lines.append(line)
            widths.append(len(row))
            if len(row) > width and any(cell.strip() for cell in row[width:]):
                too_long.append(line)
            row += [""] * (width - len(row))
        for column, cells in zip(
            chunks, zip(*(row for _, row in batch), strict=False), strict=False
        ):
            column.append(pa.array(cells, pa.large_string()))
    faults = Faults("line")
    advice = f"put quotes round a value with {body.delimiter!r}"
    faults.add_rows(too_long, f"more cells than the header's {width}; {advice}")
    columns = [pa.chunked_array(column, pa.large_string()) for column in chunks]
    places = pd.Index(np.array(lines, np.int64))
    return Table(
        tidy_cells(header, columns, places), faults, widths=pd.Series(widths, places, np.int64)
    )


def _rows(body: _Body, quoting: Any) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the line on which it starts."""
    file = io.BytesIO(body.data)
    file.seek(body.start)
    reader = csv.reader(
        io.TextIOWrapper(file, "utf-8", newline=""),
        delimiter=body.delimiter,
        quoting=quoting,
        skipinitialspace=True,
        strict=True,
    )
    line = body.first_line
    try:
        for row in reader:
            yield line, row
            line = body.first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line}: a quote is not closed where its cell ends") from error
