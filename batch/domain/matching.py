"""Pairing the skills of two Q-matrices, whose names may have nothing in common."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from mastery.batch.domain.answers import Cells
from mastery.schemas.mastery_event import GENERAL_SKILL

QMatrix = Mapping[str, Sequence[str]]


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

    questions = [name for name in first if placed(first[name]) and placed(second.get(name, ()))]
    if not questions:
        return Matching({}, {}, np.nan, 0)
    (ours, our_cells), (theirs, their_cells) = (
        as_cells(first, questions),
        as_cells(second, questions),
    )
    both, overlap = overlaps(our_cells, their_cells)
    # Overlap only breaks ties: all of it together is less than one cell.
    pairs = zip(
        *linear_sum_assignment(both + overlap / (len(ours) + 1), maximize=True), strict=True
    )
    kept = [pair for pair in pairs if both[pair]]
    differing = our_cells.sum() + their_cells.sum() - 2 * sum(both[pair] for pair in kept)
    return Matching(
        pairs={ours[row]: theirs[column] for row, column in kept},
        overlap={ours[row]: float(overlap[row, column]) for row, column in kept},
        differing=float(differing / (len(questions) * max(len(ours), len(theirs)))),
        questions=len(questions),
    )


def overlaps(
    first: Cells, second: Cells
) -> tuple[np.typing.NDArray[np.float64], np.typing.NDArray[np.float64]]:
    """For each pair of columns, count the questions in both, and their share of those in either."""
    both = np.array([second[column].sum(axis=0) for column in first.T], dtype=np.float64)
    either = first.sum(axis=0)[:, None] + second.sum(axis=0) - both
    return both, both / np.maximum(either, 1)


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


def placed(skills: Sequence[str]) -> list[str]:
    """A question's real skills. `(general)` only says that it has none yet."""
    return [skill for skill in skills if skill != GENERAL_SKILL]
