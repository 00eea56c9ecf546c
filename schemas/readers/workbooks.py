"""Excel's and OpenDocument's workbooks."""

import io
from collections.abc import Collection

import pandas as pd
import pyarrow as pa

from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError
from mastery.schemas.log_cells import texts
from mastery.schemas.log_columns import listed
from mastery.schemas.log_faults import Faults
from mastery.schemas.readers.table import ROWS_SEARCHED, Table, find_header, tidy_cells


def read_workbook(data: bytes, known: Collection[str], sheet: str | None) -> Table:
    """Read the sheet that is named, or else the one whose header has the most known names."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"there is no sheet {shown(sheet)}, only {listed(book.sheet_names)}")
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in ([sheet] if sheet else book.sheet_names)
        }
    except CalamineError as error:
        raise InputError(f"cannot be opened as a workbook: {error}") from None
    headers = {
        name: find_header([list(map(str, row)) for row in rows[:ROWS_SEARCHED]], known)
        for name, rows in sheets.items()
        if rows
    }
    if not headers:
        raise InputError("the workbook is empty")
    most = max(rank.known_names for _, rank in headers.values())
    name, *rivals = [name for name, (_, rank) in headers.items() if rank.known_names == most]
    if rivals:
        raise InputError(f"choose among the sheets {listed([name, *rivals])} with --sheet")
    place = headers[name][0]
    columns = [
        pa.array(texts(pd.Series(column, dtype=object)).fillna(""))
        for column in zip(*sheets[name][place:], strict=True)
    ]
    header = [column[0].as_py() for column in columns]
    places = pd.RangeIndex(place + 2, len(sheets[name]) + 1)
    cells = tidy_cells(header, [column[1:] for column in columns], places)
    return Table(cells, Faults("row"), notes=[f"read sheet {shown(name)}"] * (len(headers) > 1))
