"""Keeping to the questions that every period set, as the paper keeps to common problem sets.

Otherwise a year that has only just begun would always seem to have drifted.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtr

from mastery.batch.drift_analysis.cohorts import FEWEST_STUDENTS, Mask
from mastery.batch.q_matrix import QMatrix

# Chance alone keeps rare questions out of a small period. To drop those would cut holes in the
# other periods' histories, so a question goes only if it is surely and nearly wholly absent.
_BY_CHANCE = 1e-4
_NEARLY_ABSENT = 0.2
_LEAST_SHARE_KEPT = 0.25


def unset_questions(firsts: Sequence[pd.DataFrame], q_matrix: QMatrix) -> set[str] | None:
    """Return the questions that some period did not set, or None if too little would be left.

    `firsts` has, for each period, each student's first response to each question.
    """
    students = np.array([each["number"].nunique() for each in firsts])
    met = pd.concat([each["question"].value_counts() for each in firsts], axis=1).fillna(0)
    unset = set(met.index[_absent(met.to_numpy(np.int64), students)])

    links = pd.Series(q_matrix, dtype=object).explode().rename("skill")
    reached = [each.join(links, on="question").groupby("skill")["number"] for each in firsts]
    practised = pd.concat([each.nunique() for each in reached], axis=1).fillna(0)
    untaught = practised.index[_absent(practised.to_numpy(np.int64), students)]
    unset |= set(links.index[links.isin(untaught)])

    kept = [each["number"][~each["question"].isin(unset)] for each in firsts]
    share = max(len(left) / len(each) for left, each in zip(kept, firsts, strict=True))
    enough = min(left.nunique() for left in kept) >= FEWEST_STUDENTS
    return unset if enough and share >= _LEAST_SHARE_KEPT else None


def _absent(met: np.typing.NDArray[np.int64], students: np.typing.NDArray[np.int64]) -> Mask:
    """Mark the rows in which some period's count of students is far below the other periods'."""
    total = met.sum(axis=1, keepdims=True)
    elsewhere = (total - met) / (students.sum() - students)
    surely = bdtr(met, total, students / students.sum()) < _BY_CHANCE
    return np.asarray((surely & (met / students < _NEARLY_ABSENT * elsewhere)).any(axis=1))
