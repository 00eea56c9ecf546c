"""Refining a Q-matrix by alternating least squares.

Desmarais and Naceur, "A matrix factorization method for mapping items to skills and for enhancing
expert-based Q-matrices", AIED 2013.

Over the answered cells, we minimise |(1 - R) - Q S|^2, where S is how far each student lacks each
skill. Fitting wrong answers to lacks keeps hill climbing's reading, that a question needs all of
its skills. Both factors stay between 0 and 1.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from mastery.batch.domain.answers import Answers, Cells, Lines
from mastery.models.compiled import compiled
from mastery.schemas import limits

ROUNDS = 10
SWEEPS = 2
# Ridge weights, in answers. Without them, a question with 20 answers would be fitted to noise.
PULL_TO_START = 3.0
PULL_TO_AVERAGE = 0.1

Factor = NDArray[np.float32]


def als(answers: Answers, start: Cells, rounds: int = ROUNDS) -> Cells:
    """Refine a Q-matrix. A question keeps the skills with over half the weight of its strongest."""
    anchor = np.ascontiguousarray(start, dtype=np.float32)
    weights = anchor.copy()
    usual_lack = (1 - answers.right.mean()) / max(anchor.sum(axis=1).mean(), 1)
    average = np.full((answers.students, start.shape[1]), usual_lack, dtype=np.float32)
    lacks = average.copy()
    students, questions = answers.by_student, answers.by_question
    longest = max(np.diff(students.starts).max(), answers.counts.max())
    room = np.empty((start.shape[1], longest), np.float32), np.empty(longest, np.float32)
    for _ in range(rounds):
        _solve(students, lacks, weights, average, PULL_TO_AVERAGE, *room)
        _solve(questions, weights, lacks, anchor, PULL_TO_START, *room)
    cells = weights > weights.max(axis=1, keepdims=True) / 2
    strongest = np.argsort(-weights, axis=1, kind="stable")
    np.put_along_axis(cells, strongest[:, :1], True, axis=1)
    np.put_along_axis(cells, strongest[:, limits.SKILLS_ON_A_QUESTION :], False, axis=1)
    return np.asarray(cells)


@partial(compiled, fastmath=True, _nrt=False, no_cfunc_wrapper=True)
def _solve(
    lines: Lines,
    own: Factor,
    fixed: Factor,
    anchor: Factor,
    pull: float,
    columns: Factor,
    residual: Factor,
) -> None:
    """Lower each line's squared error by coordinate descent, with the other factor fixed.

    A value moves by (column · residual + pull * (anchor - value)) / (column · column + pull),
    where `column` is the other factor's for that skill. `columns` and `residual` are scratch space.
    """
    ridge = np.float32(pull)
    for line in range(len(own)):
        first, last = lines.starts[line], lines.starts[line + 1]
        others, right = lines.others[first:last], lines.right[first:last]
        for entry in range(len(others)):
            residual[entry] = 1 - np.float32(right[entry])
        for skill in range(own.shape[1]):
            column, value = columns[skill], own[line, skill]
            for entry in range(len(others)):
                column[entry] = fixed[others[entry], skill]
                residual[entry] -= value * column[entry]
        for _ in range(SWEEPS):
            for skill in range(own.shape[1]):
                column, value = columns[skill], own[line, skill]
                slope, curve = ridge * (anchor[line, skill] - value), ridge
                for entry in range(len(others)):
                    slope += column[entry] * residual[entry]
                    curve += column[entry] * column[entry]
                own[line, skill] = min(max(value + slope / curve, np.float32(0)), np.float32(1))
                change = own[line, skill] - value
                if change:
                    for entry in range(len(others)):
                        residual[entry] -= change * column[entry]
