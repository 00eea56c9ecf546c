"""How far the Q-matrices learned in two periods differ, beside two refits of one period.

All four fits have equally many students, and no two of one period share any. So if nothing has
changed, they differ as much within a period as between the two.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise, product
from statistics import fmean

import numpy as np
import pandas as pd

from mastery.batch.domain import learn_q_matrix, match_skills
from mastery.batch.domain.answers import ANSWERS_TO_PLACE
from mastery.batch.drift_analysis.losses import rounded
from mastery.schemas.drift_report import QMatrixShift

_MOST_QUESTIONS = 100
_MOST_STUDENTS = 500
_FEWEST_QUESTIONS = 5
_LEAST_EXCESS = 0.05


def q_matrix_shifts(
    firsts: Sequence[pd.DataFrame], names: list[str], seed: int, say: Callable[[str], None]
) -> list[QMatrixShift]:
    """Compare each period with the next. A pair with too few answers to learn from is left out."""
    shifts = []
    for both, (earlier, later) in zip(pairwise(firsts), pairwise(names), strict=True):
        say("Learning each period's Q-matrix twice")
        halves = _halves(both, seed)
        if not halves:
            continue
        skills = max(len(learn_q_matrix(each, seed=seed).skills) for each in halves[::2])
        if not skills:
            continue
        fits = [
            learn_q_matrix(half, skills=skills, seed=seed + number).q_matrix
            for number, half in enumerate(halves)
        ]
        between = [match_skills(*pair) for pair in product(fits[:2], fits[2:])]
        within = [match_skills(*fits[:2]), match_skills(*fits[2:])]
        questions = min(each.questions for each in between + within)
        if questions < _FEWEST_QUESTIONS:
            continue
        apart, noise = ([each.differing for each in group] for group in (between, within))
        shifts.append(
            QMatrixShift(
                earlier=earlier,
                later=later,
                skills=skills,
                questions=questions,
                between=rounded(fmean(apart)) or 0,
                within=rounded(fmean(noise)) or 0,
                changed=min(apart) - max(noise) >= max(_LEAST_EXCESS, fmean(noise) / 2),
            )
        )
    return shifts


def _halves(periods: Sequence[pd.DataFrame], seed: int) -> list[pd.DataFrame]:
    """Take two equal groups from each period, on the questions that all four answered most."""
    random = np.random.default_rng(seed)
    students = [random.permutation(np.unique(each["number"])) for each in periods]
    size = min(*(len(each) // 2 for each in students), _MOST_STUDENTS)
    halves = [
        each[each["number"].isin(group)]
        for each, everyone in zip(periods, students, strict=True)
        for group in (everyone[:size], everyone[size : 2 * size])
    ]
    counts = pd.concat([each["question"].value_counts() for each in halves], axis=1)
    fewest = counts.fillna(0).min(axis=1).sort_index()
    questions = fewest[fewest >= ANSWERS_TO_PLACE].nlargest(_MOST_QUESTIONS).index
    if len(questions) < _FEWEST_QUESTIONS:
        return []
    return [each[each["question"].isin(questions)] for each in halves]
