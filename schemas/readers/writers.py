"""Writing tables, logs and Q-matrices, whole or not at all, in the format that the name ends in."""

import bz2
import gzip
import lzma
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, Any

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mastery.schemas.errors import InputError
from mastery.schemas.files import whole_file
from mastery.schemas.log import from_inputs
from mastery.schemas.log_cells import skills_text
from mastery.schemas.log_columns import COLUMNS
from mastery.schemas.readers.containers import FilePath
from mastery.schemas.readers.spreadsheet_text import guarded

Writer = Callable[[Iterator[Any], IO[bytes]], None]

_ROWS_AT_A_TIME = 100_000
_EXCEL_ROWS = 1_048_575
_NOT_FOR_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")
_COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": lambda file: bz2.BZ2File(file, "wb"),
    ".xz": lambda file: lzma.LZMAFile(file, "wb"),  # noqa: SIM115
    ".zst": lambda file: pa.CompressedOutputStream(file, "zstd"),
}


def write_table(frame: pd.DataFrame, path: FilePath) -> None:
    """Write a table. `-` is CSV on standard output."""
    _write([_arrow(frame)], path)


def write_log(log: pd.DataFrame | Iterable[pd.DataFrame], path: FilePath) -> None:
    """Write a log, or a log that comes in parts, so that `read_log` gives it back."""
    parts = [log] if isinstance(log, pd.DataFrame) else log
    _write((_arrow(part[list(COLUMNS)]) for part in chain([from_inputs([])], parts)), path)


def write_q_matrix(q_matrix: Mapping[str, Sequence[str]], path: FilePath) -> None:
    """Write a Q-matrix in the long form, with the columns question and skill."""
    pairs = [(name, skills_text((skill,))) for name, tags in q_matrix.items() for skill in tags]
    write_table(pd.DataFrame(pairs, columns=["question", "skill"], dtype="str"), path)


def check_ending(path: FilePath) -> None:
    """Refuse a name that cannot be written, before the work that would fill the file."""
    _format_of(path)


def _format_of(path: FilePath) -> tuple[Writer, str]:
    name = Path(Path(path).name.lower())
    compression = name.suffix if name.suffix in _COMPRESSORS else ""
    ending = (name.with_suffix("") if compression else name).suffix or ".csv"
    if ending not in _WRITERS:
        raise InputError(f"{path}: expected a name that ends in one of {', '.join(_WRITERS)}")
    return _WRITERS[ending], compression


def _write(tables: Iterable[Any], path: FilePath) -> None:
    write, compression = _format_of(path)
    parts = (
        table.slice(start, _ROWS_AT_A_TIME)
        for table in tables
        for start in range(0, len(table) or 1, _ROWS_AT_A_TIME)
    )
    with ExitStack() as stack:
        if str(path) == "-":
            file: IO[bytes] = sys.stdout.buffer
        else:
            file = stack.enter_context(stack.enter_context(whole_file(path)).open("wb"))
        if compression:
            file = stack.enter_context(_COMPRESSORS[compression](file))
        write(parts, file)


def _arrow(frame: pd.DataFrame) -> Any:
    columns = []
    for name, cells in frame.items():
        is_list = name == "skills" and cells.dtype == object
        column = pa.array(cells, pa.list_(pa.string()) if is_list else None)
        is_coded = pa.types.is_dictionary(column.type)
        columns.append(column.cast(column.type.value_type) if is_coded else column)
    return pa.table(columns, names=list(map(str, frame.columns)))


def _is_text(column: Any) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def _flat(column: Any) -> Any:
    """Spell lists and times as text, for formats that have neither."""
    if pa.types.is_list(column.type):
        lists = [tuple(names or ()) for names in column.to_pylist()]
        spelled = {names: skills_text(names) or None for names in set(lists)}
        return pa.array([spelled[names] for names in lists], pa.string())
    if pa.types.is_timestamp(column.type):
        text = pc.utf8_replace_slice(column.cast(pa.timestamp("us")).cast(pa.string()), 10, 11, "T")
        text = pc.replace_substring(text, ".000000", "")
        return pc.binary_join_element_wise(text, "Z" if column.type.tz else "", "")
    return column


def _write_delimited(parts: Iterator[Any], file: IO[bytes], delimiter: str = ",") -> None:
    def spelled(column: Any) -> Any:
        column = _flat(column)
        if not _is_text(column):
            return column.cast(pa.string()).fill_null("")
        text = guarded(column.cast(pa.string()).fill_null(""))
        # Every delimiter is quoted, since a spreadsheet splits cells at its own country's.
        special = pc.match_substring_regex(text, '[",;\t\r\n\ufeff]')
        if not pc.any(special).as_py():
            return text
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        return pc.if_else(special, quoted, text)

    for number, part in enumerate(parts):
        lines = pc.binary_join_element_wise(*map(spelled, part.columns), delimiter).to_pylist()
        if number == 0:
            lines.insert(0, delimiter.join(spelled(pa.array(part.column_names)).to_pylist()))
        file.write("\n".join([*lines, ""]).encode())


def _write_json_lines(parts: Iterator[Any], file: IO[bytes]) -> None:
    for part in parts:
        file.write(msgspec.json.Encoder().encode_lines(part.to_pylist()))


def _write_json(parts: Iterator[Any], file: IO[bytes]) -> None:
    file.write(b"[")
    for number, row in enumerate(row for part in parts for row in part.to_pylist()):
        file.write((b",\n" if number else b"\n") + msgspec.json.encode(row))
    file.write(b"\n]\n")


def _write_parquet(parts: Iterator[Any], file: IO[bytes]) -> None:
    from pyarrow import parquet

    first = next(parts)
    with parquet.ParquetWriter(file, first.schema, compression="zstd") as writer:
        for part in chain([first], parts):
            writer.write_table(part.cast(first.schema))


def _write_workbook(parts: Iterator[Any], file: IO[bytes]) -> None:
    from openpyxl import Workbook  # type: ignore[import-untyped, unused-ignore]
    from openpyxl.cell import WriteOnlyCell  # type: ignore[import-untyped, unused-ignore]

    tables = []
    for part in parts:
        tables.append(part)
        if sum(map(len, tables)) > _EXCEL_ROWS:
            raise InputError(f"Excel holds {_EXCEL_ROWS:,} rows at most: write .csv or .parquet")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("mastery")

    def cell(value: Any) -> Any:
        if not isinstance(value, str | float):
            return value
        text = _NOT_FOR_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
        made = WriteOnlyCell(sheet, text)
        # Left alone, openpyxl makes a formula of =1+1 and drops a float's last digit.
        made.data_type = "s" if isinstance(value, str) else "n"
        return made

    def cells(column: Any) -> Iterator[Any]:
        column = _flat(column)
        return map(cell, (guarded(column, formulas=False) if _is_text(column) else column).tolist())

    sheet.append(list(cells(pa.array(tables[0].column_names))))
    for table in tables:
        for row in zip(*(cells(column.combine_chunks()) for column in table.columns), strict=True):
            sheet.append(row)
    book.save(file)


_WRITERS: dict[str, Writer] = {
    ".csv": _write_delimited,
    ".tsv": lambda parts, file: _write_delimited(parts, file, "\t"),
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
    ".json": _write_json,
    ".jsonl": _write_json_lines,
}
