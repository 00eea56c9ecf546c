"""Which questions got harder or easier.

Only a student's first response to a question counts, so they count once however they retry.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import gammaln

from mastery.batch.drift_analysis.cohorts import FEWEST_STUDENTS
from mastery.batch.drift_analysis.estimates import Floats
from mastery.batch.drift_analysis.losses import rounded
from mastery.batch.drift_analysis.skill_changes import FALSE_NAMES
from mastery.schemas.drift_report import QuestionDrift

LEAST_CHANGE = 0.05


def question_changes(
    firsts: Sequence[pd.DataFrame], names: list[str]
) -> tuple[int, list[QuestionDrift]]:
    """Return how many questions had students enough to be tested, and those that changed."""
    grouped = [each.groupby("question", observed=True)["correct"] for each in firsts]
    counts = pd.concat([each.size() for each in grouped], axis=1).fillna(0)
    asked = counts.to_numpy(np.float64)
    rights = pd.concat([each.sum() for each in grouped], axis=1).fillna(0).to_numpy(np.float64)
    shares = np.where(asked >= FEWEST_STUDENTS, rights / asked.clip(min=1), np.nan)
    periods = (asked >= FEWEST_STUDENTS).sum(axis=1)
    tests = int((periods * (periods - 1) // 2).sum())

    surest: dict[int, tuple[float, float, int, int]] = {}
    for earlier, later in combinations(range(len(names)), 2):
        changes = shares[:, later] - shares[:, earlier]
        for row in np.flatnonzero(np.abs(changes) >= LEAST_CHANGE).tolist():
            chance = tests * _fisher(rights[row, [earlier, later]], asked[row, [earlier, later]])
            found = (chance, -abs(changes[row]), earlier, later)
            if chance < FALSE_NAMES:
                surest[row] = min(found, surest.get(row, found))
    changed = [
        QuestionDrift(
            question=counts.index[row],
            earlier=names[earlier],
            later=names[later],
            share_right=[rounded(share) for share in shares[row]],
            change=rounded(shares[row, later] - shares[row, earlier]) or 0,
            p_value=float(f"{chance:.3g}"),
        )
        for row, (chance, _, earlier, later) in surest.items()
    ]
    changed.sort(key=lambda each: (-abs(each.change), each.question))
    return int((periods > 1).sum()), changed


def _fisher(rights: Floats, asked: Floats) -> float:
    """Fisher's exact test, as twice the smaller tail. scipy's takes a millisecond a question."""
    right = rights.sum()
    first = np.arange(max(right - asked[1], 0), min(right, asked[0]) + 1)
    table = np.array([first, asked[0] - first, right - first, asked[1] - right + first])
    log_ways = -gammaln(table + 1).sum(axis=0)
    ways = np.exp(log_ways - log_ways.max())
    tails = ways[first <= rights[0]].sum(), ways[first >= rights[0]].sum()
    return float(2 * min(tails) / ways.sum())
