"""How far a model's training data went, and so which submissions are new to it.

Timed submissions are told apart by their time. Untimed ones go into a Bloom filter, which takes
about one new submission in seven for an old one, and never an old one for new. To look one up
takes both its student and its event id, and no outcome is in it.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.models.training_record import Extent

_BITS_A_SUBMISSION = 4
_HASHED_AT_ONCE = 200_000


def extent_of(parts: Iterable[pd.DataFrame]) -> Extent:
    """Describe a log, which may come in parts."""
    latest, hashes = [], [np.zeros(0, np.uint64)]
    for part in parts:
        submitted, timed = part["type"].isna(), part["timestamp"].notna()
        if (submitted & timed).any():
            latest.append(part["timestamp"][submitted].max().to_pydatetime())
        hashes.append(_hashes(part, (submitted & ~timed).to_numpy()))
    size = -(-sum(map(len, hashes)) * _BITS_A_SUBMISSION // 8) * 8
    bits = np.zeros(size, np.bool_)
    for some in filter(len, hashes):
        bits[_places(some, size)] = True
    return Extent(until=max(latest, default=None), untimed=np.packbits(bits).tobytes())


def beyond(extent: Extent | None, log: pd.DataFrame) -> NDArray[np.bool_]:
    """Mark the rows that lie outside an extent. With none on record, that is all of them."""
    new = np.ones(len(log), np.bool_)
    if extent is None:
        return new
    untimed = log["timestamp"].isna().to_numpy()
    if extent.until:
        new &= untimed | (log["timestamp"] > extent.until).to_numpy()
    if extent.untimed:
        bits = np.unpackbits(np.frombuffer(extent.untimed, np.uint8))
        new[untimed] = ~bits[_places(_hashes(log, untimed), len(bits))].all(axis=0)
    return new


def _hashes(log: pd.DataFrame, wanted: NDArray[np.bool_]) -> NDArray[np.uint64]:
    rows = np.flatnonzero(wanted)
    hashes = np.empty(len(rows), np.uint64)
    for start in range(0, len(rows), _HASHED_AT_ONCE):
        ids = log[["student", "event_id"]].iloc[rows[start : start + _HASHED_AT_ONCE]]
        joined = (ids["student"] + "\n" + ids["event_id"]).to_numpy(object)
        hashes[start : start + len(ids)] = pd.util.hash_array(joined, categorize=False)
    return hashes


def _places(hashes: NDArray[np.uint64], size: int) -> NDArray[np.uint64]:
    """Two places for each hash, one from each half of it."""
    return np.stack([hashes >> np.uint64(32), hashes & np.uint64(2**32 - 1)]) % np.uint64(size)
