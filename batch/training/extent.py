"""How far a model's training data went, and so which submissions are new to it.

Timed submissions are told apart by their time, and untimed ones by their number among their
student's. Students are hashed into cells, and a cell holds a power of two that none of its
students' counts exceeds. So an old submission is never taken for new.

The table must not tell who was in the course. Half of all possible ids meet a cell in use, and an
id has only that one cell to look at. A Bloom filter of submissions would give a student away, since
dozens of their event ids could be tried.
"""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.models.training_record import Extent

# This leaves half of the cells empty.
_CELLS_A_STUDENT = 1 / math.log(2)


def extent_of(parts: Iterable[pd.DataFrame]) -> Extent:
    """Describe a log, which may come in parts."""
    latest, counted = [], []
    for part in parts:
        submitted, timed = part["type"].isna(), part["timestamp"].notna()
        if (submitted & timed).any():
            latest.append(part["timestamp"][submitted].max().to_pydatetime())
        counted.append(part["student"][submitted & ~timed].value_counts())
    counts = pd.concat(counted).groupby(level=0).sum()
    # A cell of n stands for 2^(n - 1) submissions, and one of 0 for none.
    cells = np.zeros(math.ceil(len(counts) * _CELLS_A_STUDENT), np.uint8)
    sizes = 1 + np.ceil(np.log2(counts.to_numpy(np.float64))).astype(np.uint8)
    np.maximum.at(cells, _places(counts.index, len(cells)), sizes)
    return Extent(until=max(latest, default=None), untimed=cells.tobytes())


def beyond(extent: Extent | None, log: pd.DataFrame) -> NDArray[np.bool_]:
    """Mark the rows that lie outside an extent. With none on record, that is all of them."""
    new = np.ones(len(log), np.bool_)
    if extent is None:
        return new
    untimed = log["timestamp"].isna().to_numpy()
    if extent.until:
        new &= untimed | (log["timestamp"] > extent.until).to_numpy()
    if extent.untimed:
        ids = log.loc[untimed, ["student", "event_id"]]
        codes, students = pd.factorize(ids["student"], use_na_sentinel=False)
        # A regrade or a repeat must not push its student's later submissions past the count.
        number = (~ids.duplicated()).groupby(codes).cumsum().to_numpy()
        cells = np.frombuffer(extent.untimed, np.uint8)
        covered = np.floor(2.0 ** (cells[_places(students, len(cells))] - 1.0))
        new[untimed] = number > covered[codes]
    return new


def _places(students: "pd.Index[str]", cells: int) -> NDArray[np.uint64]:
    hashes = pd.util.hash_array(students.to_numpy(object), categorize=False)
    return np.asarray(hashes % np.uint64(cells))
