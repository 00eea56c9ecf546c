"""Pairing the skills of two Q-matrices, whose names may have nothing in common."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from mastery.batch.domain.answers import Cells
from mastery.batch.q_matrix import QMatrix, placed


class Matching(Struct, frozen=True):
    """How one Q-matrix's skills pair with another's, on the `questions` that both place.

    `pairs` takes a skill of the first to its partner in the second. `overlap` gives, by the first's
    skill, the share of a pair's questions that are in both. `differing` is the share of cells that
    differ, with an unpaired skill set against an empty column; it is NaN with no questions.
    """

    pairs: dict[str, str]
    overlap: dict[str, float]
    differing: float
    questions: int


def match_skills(first: QMatrix, second: QMatrix) -> Matching:
    """Pair skills one to one, so that the fewest cells differ. A pair always shares a question."""
    from scipy.optimize import linear_sum_assignment

    shared = overlaps(first, second)
    if not shared.questions:
        return Matching({}, {}, math.nan, 0)
    ours, theirs = ({name: n for n, name in enumerate(sorted(sizes))} for sizes in shared.sizes)
    gains = np.zeros((len(ours), len(theirs)))
    for (our, their), both in shared.both.items():
        # The share only breaks ties: all the pairs' together come to less than one cell.
        gains[ours[our], theirs[their]] = both + shared.share(our, their) / (len(ours) + 1)
    names = list(ours), list(theirs)
    best = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
    pairs = {names[0][row]: names[1][column] for row, column in best if gains[row, column]}
    filled = sum(sizes.total() for sizes in shared.sizes)
    differing = filled - 2 * sum(shared.both[pair] for pair in pairs.items())
    return Matching(
        pairs=pairs,
        overlap={our: shared.share(our, their) for our, their in pairs.items()},
        differing=differing / (shared.questions * max(len(ours), len(theirs))),
        questions=shared.questions,
    )


class Overlaps(NamedTuple):
    """Of the `questions` that two Q-matrices place, how many each skill has, and each pair."""

    questions: int
    sizes: tuple[Counter[str], Counter[str]]
    both: Counter[tuple[str, str]]

    def share(self, our: str, their: str) -> float:
        """The questions in both skills, as a share of those in either."""
        both = self.both[our, their]
        return both / (self.sizes[0][our] + self.sizes[1][their] - both)


def overlaps(first: QMatrix, second: QMatrix) -> Overlaps:
    """Count the questions that each skill of the first has in common with each of the second."""
    rows = [(placed(row), placed(second.get(name, ()))) for name, row in first.items()]
    rows = [(ours, theirs) for ours, theirs in rows if ours and theirs]
    our_sizes, their_sizes = (Counter(s for row in rows for s in row[side]) for side in (0, 1))
    both = Counter(pair for ours, theirs in rows for pair in product(ours, theirs))
    return Overlaps(len(rows), (our_sizes, their_sizes), both)


def as_cells(q_matrix: QMatrix, questions: Sequence[str]) -> tuple[list[str], Cells]:
    """Return the skills that these questions have, sorted, and their rows of the Q-matrix."""
    rows = [placed(q_matrix.get(question, ())) for question in questions]
    skills = sorted({skill for row in rows for skill in row})
    columns = {skill: column for column, skill in enumerate(skills)}
    cells = np.zeros((len(questions), len(skills)), dtype=np.bool_)
    for number, row in enumerate(rows):
        for skill in row:
            cells[number, columns[skill]] = True
    return skills, cells


def from_cells(
    questions: Iterable[str], cells: Cells, names: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """Turn rows of cells into each question's skills."""
    return {
        question: tuple(names[skill] for skill in np.flatnonzero(row))
        for question, row in zip(questions, cells, strict=True)
    }
