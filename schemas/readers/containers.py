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
from mastery.schemas.log_columns import listed
from mastery.schemas.log_faults import Faults
from mastery.schemas.readers.delimited import read_delimited
from mastery.schemas.readers.json_records import looks_like_json, read_json
from mastery.schemas.readers.table import Table
from mastery.schemas.readers.workbooks import read_workbook

FilePath = str | os.PathLike[str]

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
    b"\x28\xb5\x2f\xfd": lambda data: pa.input_stream(pa.py_buffer(data), "zstd").read(),
}
_USUAL_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_ENCODING_OPTIONS = "--encoding (for a Q-matrix, --q-matrix-encoding)"
_HEADER_BYTES = 1000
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
        return read_workbook(data, known, sheet)
    data, read_as = _in_utf8(data, [encoding] if encoding else _USUAL_ENCODINGS)
    if b"\0" in data[:_HEADER_BYTES].partition(b"\n")[0]:
        raise InputError("not a table in a known format; if it is text, give its encoding")
    if not data or data.isspace():
        if ".jsonl" in Path(path).suffixes:
            return read_json(b"[]")
        raise InputError("the file is empty")
    table = read_json(data) if looks_like_json(data) else read_delimited(data, known)
    if read_as == "cp1252" and not encoding and not data.isascii():
        table.notes.append(f"read as Windows-1252; if names look wrong, give {_ENCODING_OPTIONS}")
    return table


def _in_utf8(data: bytes, encodings: list[str]) -> tuple[bytes, str]:
    # With next to no sample to judge by, the first of the encodings that fits every byte wins.
    decoded = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=encodings,
        preemptive_behaviour=False,
    ).best()
    if decoded is None:
        raise InputError(
            f"not text in {' or '.join(map(shown, encodings))}: give {_ENCODING_OPTIONS}"
        )
    unchanged = decoded.encoding == "utf_8" and not decoded.bom
    return data if unchanged else str(decoded).encode(), decoded.encoding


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
