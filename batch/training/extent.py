"""How far a model's training data went, and so which submissions are new to it.

Timed submissions are told apart by their time, and untimed ones by their number among their
student's. Students are hashed into cells, and a cell holds a power of two that none of its
students' counts exceeds. So an old submission is never taken for new.

The table must not tell who was in the course, nor who was not. So a student's cell is found from
their id together with the event id of their first untimed submission, which only someone who holds
that submission knows. Half of all such pairs meet a cell in use, so guessing at event ids shows
nothing either. A Bloom filter of submissions would give a student away to a lucky guess.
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
        by_student = part.loc[submitted & ~timed, ["student", "event_id"]].groupby("student")
        counted.append(by_student["event_id"].agg(["size", "first"]))
    students = pd.concat(counted).groupby(level=0).agg({"size": "sum", "first": "first"})
    counts = students["size"]
    # A cell of n stands for 2^(n - 1) submissions, and one of 0 for none.
    cells = np.zeros(math.ceil(len(counts) * _CELLS_A_STUDENT), np.uint8)
    sizes = 1 + np.ceil(np.log2(counts.to_numpy(np.float64))).astype(np.uint8)
    np.maximum.at(cells, _places(students.index, students["first"], len(cells)), sizes)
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
        firsts = ids["event_id"][~ids["student"].duplicated()]
        covered = np.floor(2.0 ** (cells[_places(students, firsts, len(cells))] - 1.0))
        new[untimed] = number > covered[codes]
    return new


def _places(
    students: "pd.Index[str]", first_events: "pd.Series[str]", cells: int
) -> NDArray[np.uint64]:
    student, event = (
        pd.util.hash_array(each.to_numpy(object), categorize=False)
        for each in (students, first_events)
    )
    return np.asarray(pd.util.hash_array(student ^ event) % np.uint64(cells))
