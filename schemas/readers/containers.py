"""Opens a file of any supported kind as a table. The kind is told by the file's contents."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
from charset_normalizer import from_bytes

from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError
from mastery.schemas.log_cells import texts
from mastery.schemas.log_columns import listed
from mastery.schemas.log_faults import Faults
from mastery.schemas.readers.delimited import read_delimited
from mastery.schemas.readers.json_records import looks_like_json, read_json
from mastery.schemas.readers.table import ROWS_SEARCHED, Table, find_header, tidy_cells

FilePath = str | os.PathLike[str]

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
    b"\x28\xb5\x2f\xfd": lambda data: pa.input_stream(pa.py_buffer(data), "zstd").read(),
}
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_HEADER_CHARACTERS = 1000
_DAMAGED = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)


def file_name(path: FilePath) -> str:
    """What to call a file in a message."""
    return "standard input" if str(path) == "-" else str(path)


@contextmanager
def errors_in(path: FilePath) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file_name(path)}: {error}") from None


def open_table(
    path: FilePath, known: Collection[str], encoding: str | None = None, sheet: str | None = None
) -> Table:
    """Read a file, or standard input for `-`. `known` holds names by which to tell the header."""
    try:
        data = sys.stdin.buffer.read() if str(path) == "-" else Path(path).read_bytes()
    except OSError as error:
        raise InputError(error.strerror) from None
    try:
        data = _unpacked(data)
        if data.startswith(_PARQUET):
            return _read_parquet(data)
    except (*_DAMAGED, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(f"cannot be opened: {error}") from None
    if data.startswith((_ZIP, _OLD_EXCEL)):
        return _read_workbook(data, known, sheet)
    # With next to no sample to judge by, the first of the encodings that fits every byte wins.
    encodings = [encoding] if encoding else _ENCODINGS
    decoded = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=encodings,
        preemptive_behaviour=False,
    ).best()
    if decoded is None:
        raise InputError(f"not text in {' or '.join(encodings)}: give its --encoding")
    text = str(decoded)
    if "\0" in text[:_HEADER_CHARACTERS].partition("\n")[0]:
        raise InputError("not a table in a known format; if it is text, give its --encoding")
    if not text or text.isspace():
        if ".jsonl" in Path(path).suffixes:
            return read_json("[]")
        raise InputError("the file is empty")
    table = read_json(text) if looks_like_json(text) else read_delimited(text, known)
    if decoded.encoding == "cp1252" and not encoding and not text.isascii():
        table.notes.append("read as Windows-1252; if names look wrong, give --encoding")
    return table


def _unpacked(data: bytes) -> bytes:
    for signature, decompress in _DECOMPRESSORS.items():
        if data.startswith(signature):
            return decompress(data)
    if not data.startswith(_ZIP):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        names = [name for name in names if not name.endswith("/")]
        if "[Content_Types].xml" in names or "mimetype" in names:
            return data
        if len(names) != 1:
            raise InputError(f"unpack the archive and give one of its files: {listed(names)}")
        return archive.read(names[0])


def _read_parquet(data: bytes) -> Table:
    from pyarrow import parquet

    table = parquet.ParquetFile(pa.BufferReader(data)).read()
    table.validate(full=True)
    # Otherwise one gap turns a column of long integer ids into floats.
    cells = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    return Table(cells.set_axis(pd.RangeIndex(1, len(cells) + 1)), Faults("row"))


def _read_workbook(data: bytes, known: Collection[str], sheet: str | None) -> Table:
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
    most = max(rank[0] for _, rank in headers.values())
    name, *rivals = [name for name, (_, rank) in headers.items() if rank[0] == most]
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
