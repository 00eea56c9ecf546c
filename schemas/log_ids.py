"""Event ids for rows that have none, such that the same attempt gets the same id in any file.

These ids are stored for good. They rest on BLAKE2b and SplitMix64 alone, and changing any step
here would make every file that was ever sent count a second time.
"""

from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from mastery.schemas.log_cells import Cells

Hashes = NDArray[np.uint64]

_LETTERS = 16
# Letters only, since a spreadsheet would take a hexadecimal 12e4 for a number.
_PAIRS = np.array([[97 + (byte >> 4), 97 + (byte & 15)] for byte in range(256)], np.uint8)
_TEXTS = ("group", "assignment", "period")
_NUMBERS = ("correct", "score", "tests_passed", "tests_total", "assisted")


def event_ids(log: pd.DataFrame, source: str | None) -> Cells:
    """Make an id for every row.

    A timed row is known by its student, question and time, and its number among the rows equal
    in those. An untimed one is known by `source`, or else by a digest of all the rows, and by
    its number among the student's rows.
    """
    course, student, question = (_hashed(log[name]) for name in ("course", "student", "question"))
    moments = log["timestamp"].to_numpy("datetime64[us]")
    keys = _mixed(student, question, moments.view(np.uint64))
    untimed = np.isnat(moments)
    if untimed.any():
        origin = _digest(log, keys) if source is None else _hash(b"source " + source.encode())
        keys = np.where(untimed, _mixed(student, np.frombuffer(origin, "<u8")), keys)
    hashes = _mixed(keys, _numbers_among_equals(_mixed(keys, course)))
    letters = _PAIRS.view(np.uint16)[hashes.astype(">u8").view(np.uint8)]
    offsets = np.arange(len(log) + 1, dtype=np.int64) * _LETTERS
    text = pa.LargeStringArray.from_buffers(len(log), pa.py_buffer(offsets), pa.py_buffer(letters))
    return pd.Series(pd.array(text, dtype="str"), index=log.index)


def _digest(log: pd.DataFrame, keys: Hashes) -> bytes:
    numbers = (log[name].to_numpy(np.float64, na_value=np.nan) for name in _NUMBERS)
    # Rounded, because a spreadsheet that saves the file again keeps only 15 digits.
    whole = (np.round((np.nan_to_num(each, nan=-1) + 1) * 1e9) for each in numbers)
    rows = _mixed(keys, *(_hashed(log[name]) for name in _TEXTS), *whole)
    return _hash(b"rows " + rows.astype("<u8").tobytes())


def _hash(data: bytes) -> bytes:
    return blake2b(data, digest_size=8).digest()


def _hashed(cells: Cells) -> Hashes:
    codes, distinct = pd.factorize(cells)
    digests = b"".join([_hash(text.encode()) for text in [*distinct.tolist(), ""]])
    return np.frombuffer(digests, "<u8")[codes]


def _mixed(*columns: NDArray[Any]) -> Hashes:
    """Fold columns into one hash for each row, by a step of SplitMix64 for each."""
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state ^= column.astype(np.uint64, copy=False)
        state += 0x9E3779B97F4A7C15
        state ^= state >> 30
        state *= 0xBF58476D1CE4E5B9
        state ^= state >> 27
        state *= 0x94D049BB133111EB
        state ^= state >> 31
    return state


def _numbers_among_equals(keys: Hashes) -> NDArray[np.int64]:
    numbers = np.zeros(len(keys), np.int64)
    ordered = np.sort(keys)
    repeats = ordered[1:] == ordered[:-1]
    if repeats.any():
        places = np.arange(len(keys))
        starts = np.maximum.accumulate(np.where(np.r_[False, repeats], 0, places))
        numbers[np.argsort(keys, kind="stable")] = places - starts
    return numbers
