"""Hill climbing and DINA where there are too many states to list.

Each student has a separate chance of each skill, updated a skill at a time (mean field). A row
changes by adding, dropping or swapping one skill in each step.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mastery.batch.domain import dina
from mastery.batch.domain.answers import Answers, Cells, Lines
from mastery.batch.domain.dina_kernels import Questions, split_fit
from mastery.batch.domain.hill_climbing import Climb
from mastery.batch.domain.states import size_costs
from mastery.models.compiled import compiled

STEPS = 12
SWEEPS = 2
_SUREST_LOG_ODDS = 12.0

Floats = NDArray[np.float64]


class _Rows(NamedTuple):
    cells: Cells
    merit: Floats
    able: Floats
    unable: Floats


def climb(answers: Answers, start: Cells, steps: int = STEPS) -> Climb:
    """Lower the number of answers that differ from the ideal ones of each student's state."""
    rows = _starting(start)
    lifts = dina.lifts(rows.able, rows.unable)
    chances = np.full((answers.students, start.shape[1]), 0.5)
    no_costs = np.where(np.isinf(size_costs(start.shape[1])), math.inf, 0)
    for _ in range(steps):
        before = rows.cells.copy()
        _infer(answers, rows.cells, lifts, np.zeros(start.shape[1]), chances)
        _move_rows(answers.by_question, chances.round(), no_costs, True, rows)
        if (before == rows.cells).all():
            break
    return Climb(rows.cells, float(answers.rights.sum() - rows.merit.sum()))


def fit(answers: Answers, start: Cells, steps: int = STEPS) -> dina.Fit:
    """Run variational EM. Its merit is a lower bound, and its shares are by skill, not by state."""
    rows, skills = _starting(start), start.shape[1]
    chances, shares = np.full((answers.students, skills), 0.5), np.full(skills, 0.5)
    for _ in range(min(steps, STEPS)):
        lifts = dina.lifts(rows.able, rows.unable)
        _infer(answers, rows.cells, lifts, np.log(shares / (1 - shares)), chances)
        shares = chances.mean(axis=0)
        _move_rows(answers.by_question, chances, size_costs(skills), False, rows)
    divergence = chances * np.log(chances / shares)
    divergence += (1 - chances) * np.log((1 - chances) / (1 - shares))
    questions = Questions(np.empty(0, dtype=np.uint32), rows.able, rows.unable)
    return dina.Fit(rows.cells, float(rows.merit.sum() - divergence.sum()), questions, shares)


def _starting(cells: Cells) -> _Rows:
    noise = np.full(len(cells), dina.START_NOISE)
    return _Rows(cells.copy(order="C"), np.zeros(len(cells)), 1 - noise, noise)


def _infer(answers: Answers, cells: Cells, lifts: Floats, prior: Floats, chances: Floats) -> None:
    """An answer adds its lift to a skill's log odds, times the chance of its other skills."""
    lift = lifts[answers.question, answers.right]
    entries = [np.flatnonzero(column[answers.question]) for column in cells.T]
    able = np.ones(len(lift))
    for skill, own in enumerate(entries):
        able[own] *= chances[answers.student[own], skill]
    for skill, own in [*enumerate(entries)] * SWEEPS:
        students = answers.student[own]
        others = able[own] / chances[students, skill]
        odds = prior[skill] + np.bincount(students, lift[own] * others, minlength=len(chances))
        chances[:, skill] = 1 / (1 + np.exp(-odds.clip(-_SUREST_LOG_ODDS, _SUREST_LOG_ODDS)))
        able[own] = others * chances[students, skill]


@compiled
def _move_rows(lines: Lines, chances: Floats, costs: Floats, by_error: bool, rows: _Rows) -> None:
    """Give each question the best row within one change. Skill number `none` is no change.

    Rows are judged `by_error`, as the rights less the wrongs of the students who have their skills,
    or else by DINA's likelihood. able[right, skill] counts those students, were the skill added.
    """
    none = chances.shape[1]
    for question in range(len(rows.cells)):
        row = rows.cells[question]
        own = [skill for skill in range(none) if row[skill]]
        best, best_dropped, best_added = -math.inf, none, none
        for dropped in [none] + own:  # noqa: RUF005
            able, totals = np.zeros((2, none + 1)), np.zeros(2)
            for entry in range(lines.starts[question], lines.starts[question + 1]):
                student, tally, kept = chances[lines.others[entry]], able[lines.right[entry]], 1.0
                for skill in own:
                    kept *= 1.0 if skill == dropped else student[skill]
                for skill in range(none):
                    tally[skill] += kept * student[skill]
                tally[none] += kept
                totals[lines.right[entry]] += 1
            for added in range(none, -1, -1):
                if added != none and row[added]:
                    continue
                merit, high, low = split_fit(able[0, added], able[1, added], totals[0], totals[1])
                merit = able[1, added] - able[0, added] if by_error else merit
                merit -= costs[len(own) - (dropped != none) + (added != none)]
                if merit > best:
                    best, best_dropped, best_added = merit, dropped, added
                    rows.merit[question], rows.able[question] = merit, high
                    rows.unable[question] = low
        if best_dropped != none:
            row[best_dropped] = False
        if best_added != none:
            row[best_added] = True
