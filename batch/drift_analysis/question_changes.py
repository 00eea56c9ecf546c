"""Which questions got harder or easier, and how the mix of questions moved.

Both go by each student's first response to a question, so a student counts once however they retry.
"""

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
from scipy.special import gammaln

from mastery.batch.drift_analysis.cohorts import FEWEST_STUDENTS
from mastery.batch.drift_analysis.estimates import Floats
from mastery.batch.drift_analysis.losses import rounded
from mastery.batch.drift_analysis.skill_changes import FALSE_NAMES
from mastery.schemas.drift_report import MixShift, QuestionDrift

LEAST_CHANGE = 0.05
_DEALS = 19
_STANDARD_DEVIATIONS = 4
_MOVERS = 5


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


def mix_shifts(firsts: Sequence[pd.DataFrame], names: list[str], seed: int) -> list[MixShift]:
    """Compare the questions of each period with those of the next."""
    return [
        _mix_shift(*both, *named, seed)
        for both, named in zip(pairwise(firsts), pairwise(names), strict=True)
    ]


def _mix_shift(
    one: pd.DataFrame, other: pd.DataFrame, earlier: str, later: str, seed: int
) -> MixShift:
    question, questions = pd.factorize(pd.concat([one["question"], other["question"]]), sort=True)
    (first, firsts), (second, seconds) = (
        pd.factorize(each["number"], sort=True) for each in (one, other)
    )
    student = np.r_[first, second + len(firsts)]
    students = np.array([len(firsts), len(seconds)])
    side = np.repeat([0, 1], students)

    def met(side: np.typing.NDArray[np.intp]) -> Floats:
        counts = np.bincount(2 * question + side[student], minlength=2 * len(questions))
        return counts.reshape(-1, 2).astype(np.float64)

    def distance(counts: Floats) -> float:
        return float(np.abs(np.diff(counts / counts.sum(axis=0))).sum() / 2)

    random, counts = np.random.default_rng(seed), met(side)
    dealt = np.array([distance(met(random.permutation(side))) for _ in range(_DEALS)])
    beyond = distance(counts) - dealt.mean()
    reach = counts / students
    rise = reach[:, 1] - reach[:, 0]

    def movers(change: Floats) -> dict[str, tuple[float, float]]:
        most = np.argsort(-change, kind="stable")[:_MOVERS]
        rows = most[(change[most] >= LEAST_CHANGE) & changed]
        return {questions[row]: tuple(reach[row].round(4).tolist()) for row in rows}

    changed = bool(beyond >= max(_STANDARD_DEVIATIONS * dealt.std(ddof=1), LEAST_CHANGE))
    return MixShift(
        earlier=earlier,
        later=later,
        moved=rounded(distance(counts)) or 0,
        by_chance=rounded(dealt.mean()) or 0,
        changed=changed,
        new=rounded(counts[counts[:, 0] == 0, 1].sum() / len(other)) or 0,
        retired=rounded(counts[counts[:, 1] == 0, 0].sum() / len(one)) or 0,
        rose=movers(rise),
        fell=movers(-rise),
    )
