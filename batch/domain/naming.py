"""Making learned skills readable: their order, their names and their most typical questions."""

from itertools import count

import numpy as np

from mastery.batch.domain.answers import Answers, Cells
from mastery.batch.domain.matching import from_cells, overlaps
from mastery.batch.q_matrix import QMatrix

TYPICAL_QUESTIONS = 5
# A name passes on when this share of the two skills' questions are in both. With less, a
# student's progress would show under the name of something else.
OVERLAP_TO_INHERIT = 0.5


def distinct(cells: Cells) -> Cells:
    """Drop empty and duplicate skills, and put those with the most questions first."""
    columns = {column.tobytes(): column for column in cells.T if column.any()}
    order = sorted(columns, key=lambda key: (columns[key].sum(), key), reverse=True)
    return np.column_stack([columns[key] for key in order])


def name_skills(
    questions: list[str], cells: Cells, previous: QMatrix, tags: QMatrix
) -> list[tuple[str, str]]:
    """Return each skill's name, and its origin: `previous`, `tags` or `number`.

    A skill that is new never takes a name that the previous Q-matrix used for another.
    """
    names: dict[int, tuple[str, str]] = {}
    for skill, name in _closest(questions, cells, previous):
        if skill not in names and (name, "previous") not in names.values():
            names[skill] = name, "previous"
    taken = {skill for skills in previous.values() for skill in skills}
    for skill, name in _closest(questions, cells, tags):
        if skill not in names and name not in taken:
            names[skill] = name, "tags"
            taken.add(name)
    taken.update(skill for skills in tags.values() for skill in skills)
    numbers = (name for number in count(1) if (name := f"skill {number}") not in taken)
    return [names.get(skill) or (next(numbers), "number") for skill in range(cells.shape[1])]


def typical_questions(answers: Answers, cells: Cells) -> list[list[str]]:
    """For each skill, the questions with fewest other skills that best agree with its others."""
    residual = answers.right - (answers.rights / answers.counts)[answers.question]
    typical = []
    for column in cells.T:
        own = column[answers.question]
        student, question, surprise = answers.student[own], answers.question[own], residual[own]
        rest = np.bincount(student, surprise)[student] - surprise
        rest /= np.maximum(np.bincount(student)[student] - 1, 1)
        # Over the root of the count, as in a z-score, so that a few lucky answers rank low.
        agreement = np.bincount(question, surprise * rest, len(cells)) / np.sqrt(answers.counts)
        order = np.lexsort((-agreement, cells.sum(axis=1)))
        typical.append(list(answers.names[order[column[order]][:TYPICAL_QUESTIONS]]))
    return typical


def _closest(questions: list[str], cells: Cells, named: QMatrix) -> list[tuple[int, str]]:
    """Pairs of a learned skill and a named one that overlap enough, closest first."""
    numbered = from_cells(questions, cells, [str(skill) for skill in range(cells.shape[1])])
    shared = overlaps(numbered, named)
    ranked = sorted((-shared.share(*pair), *pair) for pair in shared.both)
    return [(int(skill), name) for share, skill, name in ranked if -share >= OVERLAP_TO_INHERIT]
