"""How the mix of questions moved, beside random deals of the same students into two periods."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from mastery.batch.drift_analysis.estimates import Floats
from mastery.batch.drift_analysis.losses import rounded
from mastery.schemas.drift_report import MixShift

LEAST_CHANGE = 0.05
_DEALS = 19
_STANDARD_DEVIATIONS = 4
_MOVERS = 5


def mix_shifts(firsts: Sequence[pd.DataFrame], names: list[str], seed: int) -> list[MixShift]:
    """Compare the questions of each period with those of the next."""
    return [
        _mix_shift(*both, *named, seed)
        for both, named in zip(pairwise(firsts), pairwise(names), strict=True)
    ]


def _mix_shift(
    one: pd.DataFrame, other: pd.DataFrame, earlier: str, later: str, seed: int
) -> MixShift:
    """The distance is the share of first responses that would have to move to another question."""
    question, questions = pd.factorize(pd.concat([one["question"], other["question"]]), sort=True)
    before, after = (pd.factorize(each["number"], sort=True)[0] for each in (one, other))
    students = np.array([before.max(), after.max()]) + 1
    student = np.r_[before, after + students[0]]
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
